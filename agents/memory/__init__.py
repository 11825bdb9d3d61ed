"""A learner's state: its lexicon and the other tables that its strategy maintains."""
