mod author;
mod differential;
mod disjoint;
mod launches;
mod loops;
mod nests;
mod random;
mod simplifying;
