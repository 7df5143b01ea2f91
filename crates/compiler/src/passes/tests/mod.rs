mod author;
mod differential;
mod disjoint;
mod launches;
mod random;
mod simplifying;
