"""Deep copies of a user's object that also copy the state of its classes, functions and modules.

`copy.deepcopy` shares classes and functions, and with them class attributes, global variables,
closures, default arguments and caches. A `Snapshot` pickles the user's own definitions by value, so
each copy has its own. Of the objects that they refer to, only those in `allow_list` are copied.
"""
