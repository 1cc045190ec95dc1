"""Short chats whose known links are as untidy as links get."""

from random import Random

from jaxdisc import Dialogue, Link, Unit

# Each text, with how much it says and how much an answer to it needs to say
TEXTS = {"where is the key?": (2, 2), "is it up?": (2, 1), "on the shelf": (2, 0), "yeah": (1, 0), "mm-hmm": (0, 0)}


def random_log(seed):
    """Some units are known: to start a thread, or to have one parent or two, which may stand later or form a cycle."""
    random = Random(seed)
    size = random.randint(3, 10)
    speakers = ["ann", "bob", *random.choices(["ann", "bob", "cy"], k=size - 2)]
    units = [Unit(who, random.choice(list(TEXTS)), f"10:{n:02}", f"m{n}") for n, who in enumerate(speakers)]
    known = sorted(random.sample(range(size), random.randint(1, size - 1)))
    origin = random.choice(["file", "label"])
    links = [
        Link(parent, unit, origin=origin)
        for unit in known
        for parent in random.sample([other for other in range(size) if other != unit], random.choice([0, 1, 1, 1, 2]))
    ]
    return Dialogue(f"log{seed}", "chat", tuple(units), tuple(links), tuple(known))
