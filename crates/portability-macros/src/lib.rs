//! The qualifier macros of isokern.
