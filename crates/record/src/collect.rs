//! From the recorders' events to declared points and their samples.
//!
//! Which variables a point has, and of which types, shows only as a program runs. So the first
//! samples of each function are held back and surveyed. From then on they stream through.

use std::collections::BTreeMap;
use std::mem;

use invaria_base::Stop;
use invaria_logic::Value;
use invaria_trace::{Link, Observer, PointKind, Role, Sample, Site, SiteId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::focus::{FEW, Focus, Vocabulary, fields};
use crate::identity::Identities;
use crate::mapping::Mapping;
use crate::point::point;
use crate::survey::{Column, MAX_COLUMNS, RECEIVERS, Survey};
use crate::{
    Event, Expected, Function, FunctionId, Layout, LayoutId, Place, Recording, Settings, Variable,
};

/// The samples of a function or a loop that are surveyed.
const SURVEYED: usize = 8192;
/// The values that may be held back, over all functions.
const MAX_HELD: usize = 4 << 20;
const SAMPLED: &str = "hot functions were sampled (see --sample and --every-call)";
/// The most functions that a note names.
const MAX_NAMED: usize = 3;

type Row = Vec<Option<Value>>;

/// A loop head, or the entry and the exits of a function, whose variables must agree.
#[derive(Default)]
struct Unit {
    function: Function,
    held: Vec<(LayoutId, u64, Row)>,
    weight: usize,
    settled: Option<Settled>,
    sites: FxHashMap<Place, SiteId>,
}

struct Settled {
    columns: Vec<Column>,
    /// The variables at the entry that the columns are reached from.
    entry_roots: FxHashSet<String>,
    surveyed: FxHashSet<String>,
}

struct Route {
    layout: Layout,
    /// None for a point that the patterns leave out.
    unit: Option<usize>,
    target: Option<(SiteId, Mapping)>,
}

pub struct Collector<'a> {
    settings: &'a Settings,
    observer: &'a mut dyn Observer,
    identities: Identities,
    functions: FxHashMap<FunctionId, Function>,
    vocabulary: Vocabulary,
    routes: FxHashMap<LayoutId, Route>,
    units: Vec<Unit>,
    unit_numbers: FxHashMap<(String, Option<Place>), usize>,
    classes: FxHashMap<String, Vec<Column>>,
    held: usize,
    /// For each limit that was met, in words, the functions that met it.
    limits: BTreeMap<String, Vec<String>>,
    recording: Recording,
}

impl<'a> Collector<'a> {
    pub fn new(settings: &'a Settings, observer: &'a mut dyn Observer) -> Collector<'a> {
        Collector {
            settings,
            observer,
            identities: Identities::default(),
            functions: FxHashMap::default(),
            vocabulary: Vocabulary::default(),
            routes: FxHashMap::default(),
            units: Vec::new(),
            unit_numbers: FxHashMap::default(),
            classes: FxHashMap::default(),
            held: 0,
            limits: BTreeMap::new(),
            recording: Recording::default(),
        }
    }

    pub fn take(&mut self, event: Event) -> Result<(), Stop> {
        match event {
            Event::Sample { layout, call, values } => return self.sample(layout, call, values),
            Event::Function(id, function) => {
                self.vocabulary.add(&function);
                self.functions.insert(id, function);
            }
            Event::Layout(id, layout) => self.add_route(id, layout),
            Event::Sampled(id) => {
                let name = self.functions.get(&id).map(|function| function.name.clone());
                self.recording.sampled.extend(name.clone());
                self.limit(SAMPLED.into(), name);
            }
            Event::Note(note) if !self.recording.notes.contains(&note) => {
                self.recording.notes.push(note)
            }
            Event::Missed(reason) => drop(self.recording.missed.get_or_insert(reason)),
            Event::Note(_) | Event::Started(_) | Event::Ended => {}
        }
        Ok(())
    }

    /// Passes on what is still held.
    pub fn finish(mut self) -> Recording {
        let mut order: Vec<_> = (0..self.units.len()).collect();
        order.sort_by_key(|&unit| &self.units[unit].function.name);
        if let Err(stop) = order.into_iter().try_for_each(|unit| self.settle(unit)) {
            self.recording.missed.get_or_insert(stop.to_string());
        }
        for (limit, mut names) in self.limits {
            names.sort();
            names.dedup();
            let named = MAX_NAMED.min(names.len());
            let others = names.split_off(named).len();
            let others = if others > 0 { format!(" and {others} more") } else { String::new() };
            self.recording.notes.push(format!("{limit}: {}{others}", names.join(", ")));
        }
        let positions = self
            .units
            .into_iter()
            .filter_map(|unit| Some((unit.function.name, unit.function.position?)));
        Recording { positions: positions.collect(), ..self.recording }
    }

    fn limit(&mut self, limit: String, names: impl IntoIterator<Item = String>) {
        for name in names {
            self.limits.entry(limit.clone()).or_default().push(name);
        }
    }

    fn add_route(&mut self, id: LayoutId, layout: Layout) {
        let function = self.functions.get(&layout.function);
        let inner = Some(layout.place).filter(|place| place.is_inner());
        let is_wanted = |function: &&Function| {
            inner.is_none() || self.settings.points.admit(&layout.place.name(&function.name), true)
        };
        let unit = function.filter(is_wanted).map(|function| {
            *self.unit_numbers.entry((function.name.clone(), inner)).or_insert_with(|| {
                let class = function.class.clone().filter(|_| inner.is_none());
                self.units.push(Unit {
                    function: Function { class, ..function.clone() },
                    ..Unit::default()
                });
                self.units.len() - 1
            })
        });
        self.routes.insert(id, Route { layout, unit, target: None });
    }

    fn sample(&mut self, layout: LayoutId, call: u64, values: Row) -> Result<(), Stop> {
        let Some(&Route { unit: Some(number), .. }) = self.routes.get(&layout) else {
            return Ok(());
        };
        self.recording.samples += 1;
        let unit = &mut self.units[number];
        if unit.settled.is_some() {
            return self.pass_on(number, layout, call, &values);
        }
        let extent = |value: &Option<Value>| match value {
            Some(Value::Sequence(items)) => 1 + items.len(),
            Some(Value::Text(text)) => 1 + text.len() / size_of::<Value>(),
            _ => 1,
        };
        let weight = 4 + values.iter().map(extent).sum::<usize>();
        unit.held.push((layout, call, values));
        unit.weight += weight;
        self.held += weight;
        // A deep recursion has shown no result yet.
        let is_entry = self.routes[&layout].layout.place == Place::Entry;
        if unit.held.len() >= SURVEYED && !is_entry {
            self.settle(number)
        } else if self.held > MAX_HELD {
            let heaviest = self.units.iter().position_max_by_key(|unit| unit.weight);
            self.settle(heaviest.unwrap_or(number))
        } else {
            Ok(())
        }
    }

    /// Surveys what `units` hold, for the `inner` point of `owner` or else for its other points.
    fn survey(
        &self,
        units: impl Iterator<Item = usize>,
        owner: &str,
        inner: Option<Place>,
    ) -> Survey {
        let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for Unit { function, held, .. } in units.map(|unit| &self.units[unit]) {
            let place = |layout| self.routes[layout].layout.place;
            let throws = held.iter().filter(|(layout, ..)| place(layout) == Place::Throw);
            let thrown: FxHashSet<_> = throws.map(|(_, call, _)| call).collect();
            for (layout, call, row) in held {
                let key = (thrown.contains(call), &function.name, place(layout), layout);
                rows.entry(key).or_default().push(&row[..]);
            }
        }
        let mut survey = Survey::default();
        let has_returned = rows.keys().any(|(has_thrown, ..)| !has_thrown);
        for ((has_thrown, .., layout), rows) in rows {
            let has_thrown = has_thrown && has_returned;
            survey.add(&self.routes[layout].layout.variables, &rows, has_thrown, self.settings);
        }
        self.expected(owner, inner, &survey).into_iter().for_each(|point| survey.expect(point));
        survey
    }

    /// The saved points that a surveyed one is to be checked against.
    fn expected(&self, owner: &str, inner: Option<Place>, survey: &Survey) -> Vec<&'a Expected> {
        let points = self.settings.expected.iter().filter_map(|point| {
            let label = point.name.strip_prefix(owner)?.strip_prefix(":::")?;
            Some((label.split_once('@').and_then(|(_, line)| line.parse::<u32>().ok()), point))
        });
        let Some(Place::Loop(line) | Place::Yield(line)) = inner else {
            return points.filter(|(line, _)| line.is_none()).map(|(_, point)| point).collect();
        };
        // A loop may have moved, and two loops may use one name for different things.
        let misfit = |&(saved, Expected { scope, .. }): &(u32, &Expected)| {
            let locals = scope.vars().map(|var| scope.name(var));
            let locals = locals.filter(|name| !name.contains(['(', '[', '.']));
            let fit = locals.map(|name| if survey.has(name) { 1 } else { -1 }).sum::<i32>();
            (-fit, saved.abs_diff(line))
        };
        let loops = points.filter_map(|(saved, point)| Some((saved?, point)));
        Vec::from_iter(loops.min_by_key(misfit).map(|(_, point)| point))
    }

    /// The fields that bear on a unit: those in its code, in the names of the globals among
    /// `columns`, on the way to what a call changed, and of the object that it gave.
    fn focus(&self, number: usize, columns: &[Column]) -> Option<Focus> {
        let Unit { function, held, .. } = &self.units[number];
        let mut focus = self.vocabulary.focus(function)?;
        columns.iter().for_each(|column| focus.add(&column.root));
        let (mut entries, mut changed) = (FxHashMap::default(), FxHashSet::default());
        let mut twins = FxHashMap::default();
        for (id, call, after) in held {
            let Layout { place, variables, .. } = &self.routes[id].layout;
            if *place == Place::Entry {
                entries.insert(call, (id, after));
            } else if let Some((entry, before)) = entries.remove(call) {
                let twins: &Vec<_> = twins.entry((entry, id)).or_insert_with(|| {
                    let earlier = &self.routes[entry].layout.variables;
                    let twin = |own: &Variable| {
                        earlier.iter().position(|it| (&it.name, it.sort) == (&own.name, own.sort))
                    };
                    variables.iter().map(twin).collect()
                });
                for ((variable, value), twin) in variables.iter().zip(after).zip(twins) {
                    let is_changed = match *twin {
                        Some(twin) => before[twin] != *value,
                        None => fields(&variable.name).count() == 1,
                    };
                    if value.is_some() && is_changed {
                        changed.insert(&variable.name);
                    }
                }
            }
        }
        changed.into_iter().for_each(|name| focus.add(name));
        Some(focus)
    }

    /// Declares the object point of `class`, once.
    fn settle_class(&mut self, class: &str) {
        if !self.classes.contains_key(class) {
            let methods =
                self.units.iter().positions(|unit| unit.function.class.as_deref() == Some(class));
            let (mut columns, _) =
                self.survey(methods, class, None).of_roots(&RECEIVERS).columns(self.settings, None);
            // Which subclasses there are is no invariant of a class.
            columns.retain(|column| {
                column.details.role != Role::ClassName
                    || !RECEIVERS.iter().any(|own| column.enclosing.as_deref() == Some(own))
            });
            if !columns.is_empty() {
                let point = point(format!("{class}:::OBJECT"), PointKind::Object, &columns);
                self.observer.declare(Site { point, links: Vec::new() });
            }
            self.classes.insert(class.into(), columns);
        }
    }

    /// Fixes the columns of a unit, and passes on the samples that it held.
    fn settle(&mut self, number: usize) -> Result<(), Stop> {
        if self.units[number].held.is_empty() {
            return Ok(());
        }
        let Function { name, class, .. } = self.units[number].function.clone();
        let first = self.units[number].held[0].0;
        let inner = Some(self.routes[&first].layout.place).filter(|place| place.is_inner());
        let mut survey = self.survey([number].into_iter(), &name, inner);
        if let Some(class) = &class {
            self.settle_class(class);
            self.classes[class].iter().for_each(|column| survey.impose(column));
        }
        let (mut columns, mut is_whole) = survey.columns(self.settings, None);
        if columns.len() > FEW
            && let Some(focus) = self.focus(number, &columns)
        {
            (columns, is_whole) = survey.columns(self.settings, Some(&focus));
            self.recording.focuses.extend(inner.is_none().then(|| (name.clone(), focus)));
        }
        let limit =
            format!("only the {MAX_COLUMNS} nearest variables are watched (see --omit-var)");
        self.limit(limit, (!is_whole).then(|| name.clone()));
        let limit = format!(
            "collections that grew beyond {} elements are not looked into (see --max-elements)",
            self.settings.max_elements
        );
        self.limit(limit, survey.too_long().next().map(|_| name));

        let unit = &mut self.units[number];
        let held = mem::take(&mut unit.held);
        self.held -= mem::take(&mut unit.weight);
        let layouts = held.iter().map(|(layout, ..)| *layout).unique().collect_vec();
        let entries = layouts
            .iter()
            .map(|id| &self.routes[id].layout)
            .filter(|layout| layout.place == Place::Entry);
        let entry_roots = entries
            .flat_map(|layout| &layout.variables)
            .map(|variable| variable.name.clone())
            .collect();
        unit.settled =
            Some(Settled { columns, entry_roots, surveyed: survey.names().cloned().collect() });

        // Every exit seen so far is declared before any has samples, so that each keeps its number.
        for layout in
            layouts.into_iter().sorted_by_key(|id| self.routes[id].layout.place).collect_vec()
        {
            self.connect(number, layout, false);
        }
        held.into_iter()
            .try_for_each(|(layout, call, values)| self.pass_on(number, layout, call, &values))
    }

    /// Finds the site of a layout, which is declared if it is new.
    fn connect(&mut self, number: usize, id: LayoutId, is_late: bool) {
        let (route, unit) =
            (self.routes.get_mut(&id).expect("it has a unit"), &mut self.units[number]);
        let (Layout { place, variables, .. }, Some(settled)) = (&route.layout, &unit.settled)
        else {
            return;
        };

        // An exit starts with the variables of the entry, as Daikon needs.
        let (mut columns, later): (Vec<_>, Vec<_>) = settled
            .columns
            .iter()
            .cloned()
            .partition(|column| settled.entry_roots.contains(&column.root));
        let is_exception =
            |column: &Column| column.root == column.name && column.details.role == Role::ClassName;
        let (kind, is_here): (_, &dyn Fn(&Column) -> bool) = match place {
            Place::Entry => (PointKind::Enter, &|_| false),
            Place::Loop(_) | Place::Yield(_) => (PointKind::Plain, &|_| true),
            Place::Exit(_) => (PointKind::Exit, &|column| !is_exception(column)),
            Place::Throw => (PointKind::Throw, &is_exception),
        };
        columns.extend(later.into_iter().filter(is_here));

        let site = *unit.sites.entry(*place).or_insert_with(|| {
            let has_receiver = columns.iter().any(|column| RECEIVERS.contains(&&*column.root));
            let class = unit.function.class.iter().filter(|&class| !self.classes[class].is_empty());
            let links = class.filter(|_| has_receiver && kind != PointKind::Throw);
            let links = links.map(|class| Link::to(format!("{class}:::OBJECT"))).collect();
            self.observer.declare(Site {
                point: point(place.name(&unit.function.name), kind, &columns),
                links,
            })
        });
        route.target = Some((site, Mapping::new(variables, &columns, self.settings)));

        let is_lost = |variable: &Variable| {
            let column = columns.iter().find(|column| column.name == variable.name);
            let is_new = !settled.surveyed.contains(&variable.name);
            is_new && variable.details.role != Role::ClassName
                || column.is_some_and(|column| !column.holds(variable.sort))
        };
        if is_late && variables.iter().any(is_lost) {
            let name = unit.function.name.clone();
            let limit = "values are left out whose field, type or excess length was not seen in the first samples";
            self.limit(limit.into(), [name]);
        }
    }

    fn pass_on(
        &mut self,
        unit: usize,
        layout: LayoutId,
        call: u64,
        values: &Row,
    ) -> Result<(), Stop> {
        if self.routes[&layout].target.is_none() {
            self.connect(unit, layout, true);
        }
        let route = self.routes.get_mut(&layout).expect("it has a unit");
        let Some((site, mapping)) = &mut route.target else { return Ok(()) };
        let values = mapping.apply(values, &mut self.identities);
        let call = (!route.layout.place.is_inner()).then_some(call);
        self.observer.observe(Sample { site: *site, call, values, unmodified: &[] })
    }
}
