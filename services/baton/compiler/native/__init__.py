"""The native tier's compiler: the source of a shape, adapted to a flat record and given to numba.

Only `lowering` and `building` import numba, and only the child process that `workshop` starts imports them.
"""
