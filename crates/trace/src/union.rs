//! One point from two declarations of it. Another run, shard or version of a program may have seen
//! other variables; the samples of each then lack those of the other.

use invaria_logic::{Element, Formula, Scope, Sort, Var};
use rustc_hash::FxHashMap;

use crate::{Details, Parent, Point};

impl Point {
    /// Takes in `other`, and keeps only the statements that are true of the samples of both.
    /// Variables are matched by name, and new ones come last. The links of both must number the
    /// variables of their parents alike.
    ///
    /// Returns what each variable of `other` is here. One whose type clashes is nothing.
    pub fn absorb(&mut self, other: &Point) -> Vec<Option<Var>> {
        if self == other {
            return self.scope.vars().map(Some).collect();
        }
        let old = self.scope.len();
        let images;
        (self.scope, images) = joint_scope(&self.scope, &other.scope);
        let mut is_shared = vec![false; self.scope.len()];
        images.iter().flatten().for_each(|var| is_shared[var.index()] = var.index() < old);
        self.absorb_details(other, &images, old);

        let scope = &self.scope;
        let own = |formulas: &[Formula]| renamed(formulas, |var| Some(scope.var(var.index())));
        let theirs = |formulas: &[Formula]| renamed(formulas, |var| images[var.index()]);
        let (mut given, mut more) = (own(&self.given), theirs(&other.given));
        let is_apart = |fact: &Formula| fact.occurrences().any(|var| !is_shared[var.index()]);
        given.retain(|fact| is_apart(fact) || more.contains(fact));
        more.retain(is_apart);
        self.given = [given, more].concat();

        self.conditions = own(&self.conditions);
        for condition in theirs(&other.conditions) {
            if !self.conditions.contains(&condition) {
                self.conditions.push(condition);
            }
        }

        self.parents.retain_mut(|link| {
            let Some(theirs) = other.parents.iter().find(|own| own.name == link.name) else {
                return false;
            };
            link.variables.resize(link.variables.len().max(theirs.variables.len()), None);
            for (at, var) in link.variables.iter_mut().enumerate() {
                let own = var.map(|var| scope.var(var.index()));
                let theirs = theirs.variables.get(at).and_then(|var| images[(*var)?.index()]);
                // A parent speaks for a variable only if it got all its values.
                *var = own.or(theirs).filter(|var| own == theirs || !is_shared[var.index()]);
            }
            true
        });
        images
    }

    /// The first `old` variables are this point's own.
    fn absorb_details(&mut self, other: &Point, images: &[Option<Var>], old: usize) {
        if self.details.is_empty() && other.details.is_empty() {
            return;
        }
        self.details.resize(self.scope.len(), Details::default());
        let image = |number: Option<u32>| images[number? as usize].map(|var| var.id);
        let pairs = || {
            let pairs = other.scope.vars().zip(images);
            pairs.filter_map(|(var, image)| Some(((*image)?.index(), other.details(var))))
        };
        // The numbers of groups mean something only within one declaration.
        let groups = |details: &Details| (details.group, details.index_group);
        let is_numbered_alike =
            pairs().all(|(at, theirs)| at >= old || groups(&self.details[at]) == groups(theirs));
        for (at, theirs) in pairs() {
            let own = &mut self.details[at];
            if at >= old {
                *own = Details { enclosing: image(theirs.enclosing), twin: None, ..theirs.clone() };
                if !is_numbered_alike {
                    (own.group, own.index_group) = (None, None);
                }
            }
            own.twin = own.twin.or(image(theirs.twin));
            own.constant.take_if(|constant| Some(&*constant) != theirs.constant.as_ref());
        }
    }
}

impl Parent {
    /// Follows the variables of the parent to their `images`, which [`Point::absorb`] gave.
    pub fn renumber(&mut self, images: &[Option<Var>]) {
        let width = images.iter().flatten().map(|var| var.index() + 1).max().unwrap_or(0);
        let old = std::mem::replace(&mut self.variables, vec![None; width]);
        for (image, here) in images.iter().zip(old) {
            image.iter().for_each(|image| self.variables[image.index()] = here);
        }
    }
}

/// The variables of `own` and then the new ones of `other`, and what each of `other` has become.
fn joint_scope(own: &Scope, other: &Scope) -> (Scope, Vec<Option<Var>>) {
    let mut variables: Vec<_> = own.vars().map(|var| (own.name(var), var.sort)).collect();
    let mut namesakes: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for var in own.vars().rev() {
        namesakes.entry(own.name(var)).or_default().push(var.index());
    }
    let image = |var: Var| {
        let at = namesakes.get_mut(other.name(var)).and_then(Vec::pop).unwrap_or_else(|| {
            variables.push((other.name(var), var.sort));
            variables.len() - 1
        });
        variables[at].1 = common_sort(variables[at].1, var.sort)?;
        Some(Var { id: at as u32, sort: variables[at].1 })
    };
    let images = other.vars().map(image).collect();
    (variables.into_iter().collect(), images)
}

/// The sort that holds the values of both, if there is one.
pub(crate) fn common_sort(a: Sort, b: Sort) -> Option<Sort> {
    match (a, b) {
        (Sort::Int, Sort::Real) | (Sort::Real, Sort::Int) => Some(Sort::Real),
        // Lists count as integers until they have shown an element.
        (Sort::Sequence(Element::Int), wide @ Sort::Sequence(_))
        | (wide @ Sort::Sequence(_), Sort::Sequence(Element::Int)) => Some(wide),
        _ => (a == b).then_some(a),
    }
}

/// Those of `formulas` whose variables all have an `image`, over these.
fn renamed(formulas: &[Formula], image: impl Fn(Var) -> Option<Var>) -> Vec<Formula> {
    let whole = formulas.iter().filter(|own| own.occurrences().all(|var| image(var).is_some()));
    let free = |var: Var| var.bound_depth().is_none().then(|| image(var))?;
    whole.map(|own| own.substitute(|var| free(var).map(Into::into))).collect()
}
