"""Sample sizes and minimum counts for the comparisons with children."""

MIN_OPPORTUNITIES = 5  # for a target to have a percentile

# The prospective test.
PERIOD_COUNT = 6  # also the minimum number of transcripts per child
MIN_ITEM_FREQUENCY = 3  # in the learner's input up to a checkpoint
MIN_ITEM_COUNT = 30  # for a checkpoint to be scored
