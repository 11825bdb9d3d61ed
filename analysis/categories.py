"""Names of the error kinds, error categories and learning stages."""

ERROR_KINDS = ("over", "under", "mis")
ERROR_CATEGORIES = ("function_word", "function_collocation", "content_collocation", "other")
UNCLASSIFIED = "unclassified"  # the category of every error if there is no function-word list
CUSTOM_CATEGORY_PREFIX = "category."  # column name prefix of a user-defined category
STAGES = ("early", "middle", "late")

# Every error belongs to exactly one of these (kind, category) classes.
ERROR_CLASSES = (
    ("over", "function_word"),
    ("over", "other"),
    ("under", "function_collocation"),
    ("under", "content_collocation"),
    ("mis", "other"),
    ("mis", "function_word"),  # applies to false boundaries only
)
OVER_FUNCTION_WORD, OVER_OTHER, UNDER_FUNCTION_COLLOCATION, UNDER_CONTENT_COLLOCATION = range(4)
MIS_OTHER, MIS_FUNCTION_WORD = range(4, 6)
