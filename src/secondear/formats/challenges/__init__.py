"""Sets of multi-turn challenges, in the columns of Audio MultiChallenge or of MultiChallenge."""
