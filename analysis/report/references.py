"""The works that a report can cite."""

from collections.abc import Iterable

# The works that the Methods can cite, by author and year. Each strategy also supplies its own
# reference, which may be empty.
_REFERENCES = {
    "Brown 1973": (
        "Brown, R. (1973). A first language: The early stages. Harvard University Press."
    ),
    "Cutler & Norris 1988": (
        "Cutler, A., & Norris, D. (1988). The role of strong syllables in segmentation for lexical "
        "access. Journal of Experimental Psychology: Human Perception and Performance, 14, "
        "113–121."
    ),
    "Gambell & Yang 2005": (
        "Gambell, T., & Yang, C. (2005). Word segmentation: Quick but not dirty. Manuscript, Yale "
        "University."
    ),
    "Herman & Usher 2017": (
        "Herman, J., & Usher, W. (2017). SALib: An open-source Python library for sensitivity "
        "analysis. Journal of Open Source Software, 2(9), 97."
    ),
    "Hesterberg 2015": (
        "Hesterberg, T. (2015). What teachers should know about the bootstrap: Resampling in the "
        "undergraduate statistics curriculum. The American Statistician, 69, 371–386."
    ),
    "Holm 1979": (
        "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics, 6, 65–70."
    ),
    "Lignos 2011": (
        "Lignos, C. (2011). The journey to word segmentation. Talk at the 36th Boston University "
        "Conference on Language Development."
    ),
    "MacWhinney 2000": (
        "MacWhinney, B. (2000). The CHILDES project: Tools for analyzing talk (3rd ed.). Erlbaum."
    ),
    "Monaghan & Christiansen 2010": (
        "Monaghan, P., & Christiansen, M. H. (2010). Words in puddles of sound: Modelling "
        "psycholinguistic effects in speech segmentation. Journal of Child Language, 37, 545–564."
    ),
    "Morris 1991": (
        "Morris, M. D. (1991). Factorial sampling plans for preliminary computational experiments. "
        "Technometrics, 33, 161–174."
    ),
    "Saltelli 2002": (
        "Saltelli, A. (2002). Making best use of model evaluations to compute sensitivity indices. "
        "Computer Physics Communications, 145, 280–297."
    ),
    "Swingley 2005": (
        "Swingley, D. (2005). Statistical clustering and the contents of the infant vocabulary. "
        "Cognitive Psychology, 50, 86–132."
    ),
    "Venkataraman 2001": (
        "Venkataraman, A. (2001). A statistical model for word discovery in transcribed speech. "
        "Computational Linguistics, 27, 351–372."
    ),
}


def collect_references(text: str, extra_references: Iterable[str] = ()) -> list[str]:
    """Return the references that `text` cites and `extra_references`, deduplicated and sorted."""
    normalized_text = text.replace("(", "")
    cited = [entry for citation, entry in _REFERENCES.items() if citation in normalized_text]
    by_authors_and_year = {
        entry.partition(")")[0]: entry for entry in (*cited, *extra_references) if entry
    }
    return sorted(by_authors_and_year.values())
