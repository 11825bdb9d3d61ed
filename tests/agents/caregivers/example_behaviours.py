"""Example behaviours, written as plain classes in the way that users write them."""


class Repeater:
    """The caregiver repeats, word by word, some utterances in which the learner missed a word."""

    def __init__(self, rng, probability: float = 0.2):
        self.rng, self.probability = rng, probability

    def speak(self, planned, last):
        selected = [
            utterance
            for utterance in last
            if utterance.missed and self.rng.random() < self.probability
        ]
        return [word for utterance in selected for word in utterance.words] + planned


class NovelWordSpeaker:
    """The caregiver drops half of the corpus, and adds utterances with a novel animal name."""

    def __init__(self, animal: str = "zebra"):
        self.animal = animal

    def speak(self, planned, last):
        return [
            *planned[::2],
            *(f"{utterance.words[0].title()}, {self.animal}!" for utterance in planned),
            *last[:1],
        ]
