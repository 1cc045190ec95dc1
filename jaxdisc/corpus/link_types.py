"""Which spellings name the same type of link."""

import re
from functools import lru_cache

# STAC's 16, as its JSON spells them.
_SDRT = (
    "Acknowledgement Alternation Background Clarification_question Comment Conditional Continuation Contrast "
    "Correction Elaboration Explanation Narration Parallel Q_Elab Question_answer_pair Result"
)
SPELLINGS = {name.replace("_", "").lower(): name for name in _SDRT.split()} | {
    "ack": "Acknowledgement",
    "acknowledgment": "Acknowledgement",
    "clarificationq": "Clarification_question",
    "qap": "Question_answer_pair",
    "questionanswer": "Question_answer_pair",
    "questionelaboration": "Q_Elab",
}


@lru_cache(4096)
def unified(type: str | None) -> str | None:
    """STAC's spelling of one of its types. Any other type is left as it is."""
    return SPELLINGS.get(re.sub(r"[\W_]", "", type).lower(), type.strip() or None) if type else None
