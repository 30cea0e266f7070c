//! Strongly connected components, by Tarjan's method without recursion.

use rustc_hash::FxHashMap;

/// The components that can be reached from `roots`, each before those that it leads to. The first node of each is
/// the one that the search entered it by.
pub fn components<I: IntoIterator<Item = u32>>(
    roots: impl IntoIterator<Item = u32>,
    successors: impl Fn(u32) -> I,
) -> Vec<Vec<u32>> {
    const DONE: usize = usize::MAX;
    let (mut components, mut open, mut path) = (Vec::new(), Vec::new(), Vec::new());
    // A node's place in `open`, which serves as its number.
    let mut places = FxHashMap::default();
    for root in roots {
        let mut next = Some(root).filter(|root| !places.contains_key(root));
        loop {
            if let Some(node) = next.take() {
                places.insert(node, open.len());
                path.push((open.len(), open.len(), successors(node).into_iter()));
                open.push(node);
            }
            let Some((place, lowest, rest)) = path.last_mut() else { break };
            if let Some(successor) = rest.next() {
                match places.get(&successor) {
                    Some(&other) => *lowest = other.min(*lowest),
                    None => next = Some(successor),
                }
                continue;
            }
            let (place, lowest) = (*place, *lowest);
            path.pop();
            if lowest == place {
                let component = open.split_off(place);
                places.extend(component.iter().map(|&node| (node, DONE)));
                components.push(component);
            } else if let Some((_, parent, _)) = path.last_mut() {
                *parent = lowest.min(*parent);
            }
        }
    }
    components.reverse();
    components
}
