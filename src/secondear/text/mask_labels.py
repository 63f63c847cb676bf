"""What masking leaves in a text."""

import re

MASK_LABEL = re.compile(r"\[(?:card_number|email|phone_number|number|masked)\]")
