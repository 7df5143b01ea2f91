mod author;
mod differential;
mod disjoint;
mod launches;
mod loops;
mod random;
mod simplifying;
