//! Picks indexes by a test whose outcome the CPU cannot predict. Every index is written, and only the length of the list
//! depends on the test, so there is no branch.

/// Replaces `indexes` with those below `count` that are chosen.
#[inline(always)]
pub fn choose(indexes: &mut Vec<usize>, count: usize, mut is_chosen: impl FnMut(usize) -> bool) {
    indexes.resize(count, 0);
    let places = &mut indexes[..];
    let mut length = 0;
    for index in 0..count {
        places[length] = index;
        length += usize::from(is_chosen(index));
    }
    indexes.truncate(length);
}

/// Drops those of `indexes` that are not kept.
#[inline(always)]
pub fn keep(indexes: &mut Vec<usize>, mut is_kept: impl FnMut(usize) -> bool) {
    let places = &mut indexes[..];
    let mut length = 0;
    for at in 0..places.len() {
        let index = places[at];
        places[length] = index;
        length += usize::from(is_kept(index));
    }
    indexes.truncate(length);
}
