"""Defaults and choices, where the command line can read them without importing a stage."""

MODEL = "facebook/bart-large-cnn"
FIT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"  # of a fit on a corpus
TEMPLATE = "spk{number}: {text}"
PRECISIONS = ("float32", "bfloat16")
SUBSETS = ("all", "tree", "projective")
LEVELS = ("head", "layer")
TRIANGLES = ("upper", "lower")
SCORES = ("mean", "mass")
DECODERS = ("eisner", "greedy")
STRATEGIES = ("global", "local", "silver", "last", "rule")
TEACHER = "light"  # of the selector `silver`
STRUCTURES = ("graph", "tree", "projective")
PARSERS = ("general", "light", "deep", "stac", "molweni")  # that ship in the package
FORMATS = ("text", "jsonl", "csv", "conllu", "dot", "svg", "rels", "rels-conllu")
THREAD_FORMATS = ("text", "markdown", "jsonl", "csv", "html")
SIZES = (10, 30, 50)
RUNS = 10
SAMPLE = 2_000  # units of each corpus, in `transfer`

# The paper's recipe for sentence ordering
EPOCHS = 7
SHUFFLES = 8
LEARNING_RATE = 5e-6
BATCH_SIZE = 4
# Other recipes, as arguments of `finetune`
PRESETS = {"short": {"max_steps": 4_000, "learning_rate": 2e-5, "freeze_embeddings": True, "markers_only": True}}
