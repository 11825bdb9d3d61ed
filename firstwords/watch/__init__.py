"""The live page of `firstwords watch`, which shows a household as it learns."""
