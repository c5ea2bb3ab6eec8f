//! The N best items of each key. This module says what `top` computes; the engines sort, and own the threads and files.
//!
//! A *pair* is `key<TAB>item`, and its *amount* is the number by which items compete.
//!
//! Before the sort, `pairs` turns each line of input into pairs, with the help of `ngrams` for the `words` of plain
//! text and of `table` for rows, and combines equal pairs that meet in one sort buffer. For most plain text, the
//! direct engine has a faster way to the same sorted pairs: a `counter`, which numbers the words with a `vocabulary`.
//!
//! After the sort, `totals` finishes each pair's total, and `select` keeps the best items of each key. `lines` has the
//! text that users write and read.

pub mod counter;
pub mod lines;
mod ngrams;
pub mod pairs;
pub mod select;
mod table;
pub mod totals;
mod vocabulary;
mod words;
