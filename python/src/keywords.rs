//! Reads the values of a call's keywords. A keyword that is `None` counts as not given.
//!
//! Messages spell keywords as flags, as the library's do, and the package turns them all back in one place.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyString};
use weightjoin::base::error::{Error, Result};
use weightjoin::spec::Choice;
use weightjoin::usage;

type Value<'py> = Bound<'py, PyAny>;

pub struct Keywords<'py> {
    /// Those that have not been read.
    left: RefCell<Vec<(String, Value<'py>)>>,
}

impl<'py> Keywords<'py> {
    pub fn new(given: &Bound<'py, PyDict>) -> Keywords<'py> {
        let left = given.iter().filter(|(_, value)| !value.is_none()).map(|(name, value)| (name.to_string(), value));
        Keywords { left: RefCell::new(left.collect()) }
    }

    /// Fails if a keyword was never read, since it would have had no effect.
    pub fn finish(self) -> Result<()> {
        match self.left.into_inner().first() {
            Some((name, _)) => Err(usage!("{} has no effect in this call; leave it out", flag(name))),
            None => Ok(()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.left.borrow().iter().any(|(given, _)| given == name)
    }

    /// Takes a keyword's value. `convert` gives `None` for one that is not what is `expected`.
    fn take<T>(&self, name: &str, expected: &str, convert: impl FnOnce(&Value<'py>) -> Option<T>) -> Result<Option<T>> {
        let Some((_, value)) = self.left.borrow_mut().extract_if(.., |(given, _)| given == name).next() else {
            return Ok(None);
        };
        convert(&value).map(Some).ok_or_else(|| wrong(name, expected, &value))
    }

    pub fn switch(&self, name: &str) -> Result<bool> {
        Ok(self.take(name, "True or False", |value| value.extract().ok())?.unwrap_or(false))
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        self.take(name, "a number", |value| not_bool(value)?.extract().ok())
    }

    pub fn count<T: TryFrom<u64>>(&self, name: &str) -> Result<Option<T>> {
        self.take(name, "a whole number from 0 up", |value| not_bool(value)?.extract::<u64>().ok()?.try_into().ok())
    }

    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        self.take(name, "a path", |value| value.extract().ok())
    }

    /// The package has already made a list of strings of every input.
    pub fn paths(&self, name: &str) -> Result<Vec<OsString>> {
        Ok(self.take(name, "paths", |value| value.extract().ok())?.unwrap_or_default())
    }

    pub fn text(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.take(name, "a string", text)
    }

    pub fn texts(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        Ok(self.take(name, "a string, or a list of strings", |value| one_or_many(value, text))?.unwrap_or_default())
    }

    /// As [`Self::texts`], but a single string is parted at its commas.
    pub fn names(&self, name: &str) -> Result<Option<Vec<Vec<u8>>>> {
        let parted = |whole: Vec<u8>| whole.split(|&byte| byte == b',').map(Vec::from).collect();
        self.take(name, "a string, or a list of strings", |value| text(value).map(parted).or_else(|| many(value, text)))
    }

    /// Each cross is a list of columns, or their names joined by commas.
    pub fn crosses(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        let cross = |value: &Value| Some(one_or_many(value, text)?.join(&b','));
        let expected = r#"a list of crosses, such as [("site", "device")]"#;
        Ok(self.take(name, expected, |value| one_or_many(value, cross))?.unwrap_or_default())
    }

    /// Each is `COLUMN:SEPARATOR`, which may also be an item of a dict.
    pub fn list_columns(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        let convert = |value: &Value| match value.cast::<PyDict>() {
            Ok(dict) => dict.iter().map(|(column, mark)| Some([text(&column)?, text(&mark)?].join(&b':'))).collect(),
            Err(_) => one_or_many(value, text),
        };
        Ok(self.take(name, r#"a dict such as {"tags": "|"}"#, convert)?.unwrap_or_default())
    }

    pub fn choice<T: Choice>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)?.map(|text| choose(name, &text)).transpose()
    }

    pub fn choices<T: Choice>(&self, name: &str) -> Result<Option<Vec<T>>> {
        self.names(name)?.map(|texts| texts.iter().map(|text| choose(name, text)).collect()).transpose()
    }

    /// For a value that is spelled as on the command line, or is a number or a boolean that prints that way.
    pub fn parsed_by<T, E: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        let spell = |value: &Value| {
            let is_plain = value.is_instance_of::<PyString>() || value.extract::<f64>().is_ok();
            is_plain.then(|| value.to_string())
        };
        let Some(text) = self.take(name, "a string or a number", spell)? else { return Ok(None) };
        parse(&text).map(Some).map_err(|reason| usage!("{} cannot be {text:?}: {reason}", flag(name)))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.parsed_by(name, str::parse)
    }
}

fn flag(keyword: &str) -> String {
    format!("--{}", keyword.replace('_', "-"))
}

fn wrong(name: &str, expected: &str, value: &Value) -> Error {
    const SHOWN: usize = 80;
    let shown: String = value.repr().map(|repr| repr.to_string()).unwrap_or_default().chars().take(SHOWN).collect();
    usage!("{} takes {expected}, not {shown}", flag(name))
}

fn choose<T: Choice>(name: &str, text: &[u8]) -> Result<T> {
    let text = String::from_utf8_lossy(text);
    T::from_name(&text).ok_or_else(|| {
        let names: Vec<String> = T::ALL.iter().map(|(_, name, _)| format!("{name:?}")).collect();
        usage!("{} takes one of {}, not {text:?}", flag(name), names.join(", "))
    })
}

/// Python takes `True` for the number 1, but here it is surely a mistake.
fn not_bool<'a, 'py>(value: &'a Value<'py>) -> Option<&'a Value<'py>> {
    (!value.is_instance_of::<PyBool>()).then_some(value)
}

/// A string or bytes. An integer stands for its digits, as slots and ids often are.
fn text(value: &Value) -> Option<Vec<u8>> {
    if value.is_instance_of::<PyString>() {
        // This gives back the bytes of a name that Python could not decode.
        return value.extract::<OsString>().ok().map(OsString::into_encoded_bytes);
    }
    match value.cast::<PyBytes>() {
        Ok(bytes) => Some(bytes.as_bytes().into()),
        Err(_) => not_bool(value)?.extract::<i128>().ok().map(|number| number.to_string().into()),
    }
}

fn many(value: &Value, convert: impl Fn(&Value) -> Option<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
    value.try_iter().ok()?.map(|item| convert(&item.ok()?)).collect()
}

fn one_or_many(value: &Value, convert: impl Fn(&Value) -> Option<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
    text(value).map(|one| vec![one]).or_else(|| many(value, convert))
}
