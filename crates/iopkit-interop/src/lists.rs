//! Lists of numbers that share their beginnings, so that a whole queue is one number.

use hashbrown::HashMap;

pub(crate) type ListId = u32;

pub(crate) const EMPTY: ListId = 0;

const UNKNOWN: ListId = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Cell {
    without_last: ListId,
    without_first: ListId,
    first: u32,
    last: u32,
    length: u32,
}

pub(crate) struct Lists {
    cells: Vec<Cell>,
    longer: HashMap<(ListId, u32), ListId>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { cells: vec![Cell::default()], longer: HashMap::new() }
    }
}

impl Lists {
    pub fn length(&self, list: ListId) -> usize {
        self.cells[list as usize].length as usize
    }

    pub fn first(&self, list: ListId) -> Option<u32> {
        (list != EMPTY).then(|| self.cells[list as usize].first)
    }

    /// The last item, and the list without it.
    pub fn split_last(&self, list: ListId) -> Option<(u32, ListId)> {
        let cell = self.cells[list as usize];
        (list != EMPTY).then_some((cell.last, cell.without_last))
    }

    pub fn backwards(&self, list: ListId) -> impl Iterator<Item = u32> {
        std::iter::successors(self.split_last(list), |&(_, rest)| self.split_last(rest)).map(|(item, _)| item)
    }

    pub fn items(&self, list: ListId) -> Vec<u32> {
        let mut items: Vec<u32> = self.backwards(list).collect();
        items.reverse();
        items
    }

    pub fn push(&mut self, list: ListId, item: u32) -> ListId {
        *self.longer.entry((list, item)).or_insert_with(|| {
            let before = self.cells[list as usize];
            let (first, without_first) = if list == EMPTY { (item, EMPTY) } else { (before.first, UNKNOWN) };
            self.cells.push(Cell {
                without_last: list,
                without_first,
                first,
                last: item,
                length: before.length + 1,
            });
            self.cells.len() as ListId - 1
        })
    }

    pub fn extend(&mut self, list: ListId, items: impl IntoIterator<Item = u32>) -> ListId {
        items.into_iter().fold(list, |list, item| self.push(list, item))
    }

    pub fn insert_sorted(&mut self, mut list: ListId, item: u32) -> ListId {
        let mut later = Vec::new();
        while let Some((last, rest)) = self.split_last(list).filter(|&(last, _)| last > item) {
            later.push(last);
            list = rest;
        }
        self.extend(list, [item].into_iter().chain(later.into_iter().rev()))
    }

    /// The list without the first `item` in it.
    pub fn remove(&mut self, list: ListId, item: u32) -> ListId {
        if self.first(list) == Some(item) {
            return self.without_first(list);
        }
        let mut items = self.items(list);
        if let Some(place) = items.iter().position(|&other| other == item) {
            items.remove(place);
        }
        self.extend(EMPTY, items)
    }

    pub fn without_first(&mut self, mut list: ListId) -> ListId {
        let mut unknown = Vec::new();
        while self.cells[list as usize].without_first == UNKNOWN {
            unknown.push(list);
            list = self.cells[list as usize].without_last;
        }
        let mut rest = self.cells[list as usize].without_first;
        for list in unknown.into_iter().rev() {
            rest = self.push(rest, self.cells[list as usize].last);
            self.cells[list as usize].without_first = rest;
        }
        rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_behave_like_vectors_and_equal_ones_share_an_id() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut lists, mut list, mut plain) = (Lists::default(), EMPTY, Vec::new());
        for _ in 0..5_000 {
            if plain.len() < random.usize(1..12) {
                plain.push(random.u32(..3));
                list = lists.push(list, plain[plain.len() - 1]);
            } else {
                let item = plain[random.usize(..plain.len())];
                plain.remove(plain.iter().position(|&other| other == item).unwrap());
                list = lists.remove(list, item);
            }
            assert_eq!(lists.items(list), plain);
            assert_eq!(lists.extend(EMPTY, plain.iter().copied()), list);
        }
    }
}
