//! The log: one line of `key=value` fields for each event.
//!
//! An event goes to standard error if `ISOKERN_VERBOSE` selects it, and to `tracing` if a subscriber
//! wants its level. With neither, it costs two loads.

use std::fmt::{Display, Write};
use std::sync::LazyLock;
use std::time::Duration;

use tracing::Level;

use super::environment::variable;
use super::line::print_line;
use crate::base::refuse;
use crate::{Error, Reason, Result};

const KINDS: [&str; 6] = ["error", "warn", "create", "compile", "exec", "debuginfo"];
const SUBTYPES: [&str; 3] = ["check", "dispatch", "profile"];

/// An event's kind and subtype, and its level in `tracing`.
#[derive(Clone, Copy)]
pub(crate) struct Topic {
    kind: &'static str,
    subtype: Option<&'static str>,
    /// `None` for an event that changes how the program runs, which only the variable can ask for.
    level: Option<Level>,
}

impl Topic {
    const ERROR: Self = Self::new("error", None, Level::ERROR);
    const ERROR_CHECK: Self = Self::new("error", Some("check"), Level::ERROR);
    pub const WARN: Self = Self::new("warn", None, Level::WARN);
    pub const CREATE: Self = Self::new("create", None, Level::DEBUG);
    pub const CREATE_DISPATCH: Self = Self::new("create", Some("dispatch"), Level::DEBUG);
    pub const COMPILE_DISPATCH: Self = Self::new("compile", Some("dispatch"), Level::DEBUG);
    pub const COMPILE_PROFILE: Self = Self::new("compile", Some("profile"), Level::DEBUG);
    pub const EXEC: Self = Self::new("exec", None, Level::TRACE);
    /// Timing a launch waits for it.
    pub const EXEC_PROFILE: Self = Self { kind: "exec", subtype: Some("profile"), level: None };
    pub const DEBUG_INFO: Self = Self::new("debuginfo", None, Level::DEBUG);

    const fn new(kind: &'static str, subtype: Option<&'static str>, level: Level) -> Self {
        Self { kind, subtype, level: Some(level) }
    }
}

/// What `ISOKERN_VERBOSE` selects.
#[derive(Default)]
struct Filter {
    /// A kind, a subtype, or both; neither selects everything.
    topics: Vec<(Option<&'static str>, Option<&'static str>)>,
    kernels: Vec<String>,
}

static FILTER: LazyLock<Result<Filter>> =
    LazyLock::new(|| Filter::parse(&variable("ISOKERN_VERBOSE")?.unwrap_or_default()));

impl Filter {
    fn parse(text: &str) -> Result<Self> {
        let find = |words: &[&'static str], word| words.iter().copied().find(|&known| known == word);
        let mut filter = Self::default();
        for word in text.split(',').map(str::trim) {
            if let Some(name) = word.strip_prefix("kernel=") {
                filter.kernels.push(name.into());
                continue;
            }
            let (kind, subtype) = word.split_once(':').unwrap_or((word, word));
            match (word, find(&KINDS, kind), find(&SUBTYPES, subtype)) {
                ("" | "0" | "none", ..) => {}
                ("1" | "all", ..) => filter.topics.extend([(None, None), (None, Some("profile"))]),
                (_, kind @ Some(_), subtype @ Some(_)) => filter.topics.push((kind, subtype)),
                (_, kind, subtype) if !word.contains(':') && kind.or(subtype).is_some() => {
                    filter.topics.push((kind, subtype));
                }
                _ => refuse!(
                    InvalidSetting,
                    "ISOKERN_VERBOSE holds `{word}`; it takes `all`, the kinds {KINDS:?}, the subtypes \
                     {SUBTYPES:?}, `kind:subtype` and `kernel=NAME`"
                ),
            }
        }
        if filter.topics.is_empty() && !filter.kernels.is_empty() {
            filter.topics.push((None, None));
        }
        Ok(filter)
    }

    fn selects(&self, topic: Topic, kernel: Option<&str>) -> bool {
        let covers = |&(kind, subtype): &(Option<&str>, Option<&str>)| {
            kind.is_none_or(|kind| kind == topic.kind)
                && if subtype.is_some() { subtype == topic.subtype } else { topic.level.is_some() }
        };
        let names = |pattern: &String| match (pattern.strip_suffix('*'), kernel) {
            (Some(prefix), Some(kernel)) => kernel.starts_with(prefix),
            _ => Some(pattern.as_str()) == kernel,
        };
        self.topics.iter().any(covers) && (self.kernels.is_empty() || self.kernels.iter().any(names))
    }
}

pub(crate) fn validate_filter() -> Result<()> {
    FILTER.as_ref().map(drop).map_err(Clone::clone)
}

/// Whether the variable selects the event.
#[inline]
pub(crate) fn is_on(topic: Topic, kernel: Option<&str>) -> bool {
    FILTER.as_ref().is_ok_and(|filter| !filter.topics.is_empty() && filter.selects(topic, kernel))
}

#[inline]
fn is_traced(topic: Topic) -> bool {
    topic.level.is_some_and(|level| level <= tracing::level_filters::LevelFilter::current())
}

/// The questions that a launch asks the log, alone, for `isokern bench` to time.
pub fn launch_would_log(kernel: &str) -> bool {
    is_on(Topic::EXEC_PROFILE, Some(kernel)) || is_on(Topic::EXEC, Some(kernel)) || is_traced(Topic::EXEC)
}

/// The fields of an event.
pub(crate) struct Line(String);

impl Line {
    /// Adds `key=value`, with the value quoted and escaped unless it is one plain word.
    pub fn field(&mut self, key: &str, value: impl Display) -> &mut Self {
        let value = value.to_string();
        let is_plain =
            !value.is_empty() && value.chars().all(|c| c.is_ascii_graphic() && !"\"=\\".contains(c));
        let _ = if is_plain { write!(self.0, " {key}={value}") } else { write!(self.0, " {key}={value:?}") };
        self
    }

    pub fn time(&mut self, time: Duration) -> &mut Self {
        self.field("ms", format_args!("{:.4}", time.as_secs_f64() * 1e3))
    }
}

/// Logs an event. `fields` is called only if someone listens.
#[inline]
pub(crate) fn event(topic: Topic, device: &str, kernel: Option<&str>, fields: impl FnOnce(&mut Line)) {
    let is_selected = is_on(topic, kernel);
    if is_selected || is_traced(topic) {
        let mut line = Line(String::new());
        fields(&mut line);
        emit(topic, device, kernel, &line.0, is_selected);
    }
}

#[cold]
fn emit(topic: Topic, device: &str, kernel: Option<&str>, fields: &str, is_selected: bool) {
    let Topic { kind, subtype, level } = topic;
    let device = Some(device).filter(|device| !device.is_empty());
    if is_selected {
        let mut head = Line("isokern".into());
        for (key, value) in
            [("kind", Some(kind)), ("subtype", subtype), ("device", device), ("kernel", kernel)]
        {
            if let Some(value) = value {
                head.field(key, value);
            }
        }
        print_line(&(head.0 + fields), true);
    }
    macro_rules! trace_at {
        ($level:expr) => {
            tracing::event!(target: "isokern", $level, kind, subtype, device, kernel, "{}", fields.trim_start())
        };
    }
    match level {
        Some(Level::ERROR) => trace_at!(Level::ERROR),
        Some(Level::WARN) => trace_at!(Level::WARN),
        Some(Level::DEBUG) => trace_at!(Level::DEBUG),
        _ => trace_at!(Level::TRACE),
    }
}

/// Tells the user what no call can return: on standard error whatever the variable selects, and as a warning in the log.
#[cold]
pub(crate) fn alert(device: &str, kernel: Option<&str>, reason: Option<Reason>, message: &str) {
    if !is_on(Topic::WARN, kernel) {
        print_line(&format!("isokern: on `{device}`, {message}"), true);
    }
    event(Topic::WARN, device, kernel, |line| {
        reason.inspect(|reason| _ = line.field("code", reason.code()));
        line.field("message", message);
    });
}

/// Runs the body of a public function, and logs its error.
#[inline]
pub(crate) fn outcome<T>(device: &str, kernel: Option<&str>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().inspect_err(|error| log_error(device, kernel, error))
}

/// `device` is empty for a library's error.
#[cold]
pub(crate) fn log_error(device: &str, kernel: Option<&str>, error: &Error) {
    use Reason::*;
    let topic = match error.reason() {
        UnknownDevice | InvalidSetting | BufferTooLarge | TooManyThreads | TooManyBlocks | TooManyBuffers
        | TooMuchSharedMemory | BlockMismatch | WrongDevice | LengthMismatch | OutOfRange
        | InvalidArgument | BufferBusy | NotCapturable => Topic::ERROR_CHECK,
        _ => Topic::ERROR,
    };
    event(topic, device, kernel.or(error.fault().map(|fault| fault.kernel)), |line| {
        line.field("code", error.reason().code()).field("message", error.message());
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selects(text: &str, topic: Topic, kernel: Option<&str>) -> bool {
        Filter::parse(text).unwrap().selects(topic, kernel)
    }

    #[test]
    fn kinds_subtypes_and_kernels_select_events() {
        assert!(selects("error", Topic::ERROR_CHECK, None));
        assert!(selects("check", Topic::ERROR_CHECK, None) && !selects("check", Topic::ERROR, None));
        assert!(!selects("compile:profile", Topic::EXEC_PROFILE, None));
        assert!(selects("exec,kernel=sax*", Topic::EXEC, Some("saxpy")));
        assert!(!selects("exec,kernel=sax", Topic::EXEC, Some("saxpy")));
        assert!(!selects("", Topic::ERROR, None));
    }

    #[test]
    fn launches_are_timed_only_on_request() {
        assert!(!selects("exec", Topic::EXEC_PROFILE, None));
        assert!(["profile", "exec:profile", "all"].iter().all(|text| selects(
            text,
            Topic::EXEC_PROFILE,
            None
        )));
    }

    #[test]
    fn unknown_words_are_refused() {
        assert!(["loud", "exec:loud", "profile:exec"].iter().all(|text| Filter::parse(text).is_err()));
    }

    #[test]
    fn a_field_stays_on_its_line() {
        assert_eq!(Line(String::new()).field("a", "b").field("c", "d \"e\"\n").0, r#" a=b c="d \"e\"\n""#);
    }
}
