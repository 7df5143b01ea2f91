//! Generated source, in a form that the disk cache can hold.

use isokern_compiler::Error;
use isokern_compiler::back::{self, Binding, Source, Target};
use isokern_compiler::ir::{Kernel, Site, Statement};

use super::disk_cache::{self, Key};

/// A [`Source`] without its sites.
#[derive(Debug, PartialEq)]
pub(in crate::backend) struct Listing {
    pub text: String,
    pub entry: String,
    pub bindings: Vec<Binding>,
    pub arguments_inline: bool,
    pub shared_bytes: u32,
    pub local_bytes: u64,
    pub coarsening: u32,
    pub prints: bool,
    pub tables: Vec<u8>,
}

impl Listing {
    /// Also gives the sites, unless the listing came from the cache.
    pub fn of(
        key: Option<Key>,
        kernel: impl FnOnce() -> Result<Kernel, Error>,
        target: &Target,
    ) -> Result<(Self, Option<Vec<Site>>), Error> {
        if let Some(listing) = key.and_then(|key| Self::parse(str::from_utf8(&disk_cache::load(key)?).ok()?))
        {
            return Ok((listing, None));
        }
        let kernel = kernel()?;
        let prints = kernel.anywhere(|statement| matches!(statement, Statement::Print { .. }));
        let Source {
            text,
            entry: name,
            bindings,
            arguments_inline,
            shared_bytes,
            local_bytes,
            coarsening,
            tables,
            sites,
        } = back::generate(kernel, target)?;
        let listing = Self {
            text,
            entry: name,
            bindings,
            arguments_inline,
            shared_bytes,
            local_bytes,
            coarsening,
            prints,
            tables,
        };
        if let Some(key) = key {
            disk_cache::store(key, listing.serialise().as_bytes());
        }
        Ok((listing, Some(sites)))
    }

    /// One line of words, one of the tables' bytes, then the text.
    fn serialise(&self) -> String {
        let Self { text, entry, arguments_inline, shared_bytes, local_bytes, coarsening, prints, .. } = self;
        let word = |binding: &Binding| match *binding {
            Binding::Buffer { number, writable } => format!(" {}{number}", if writable { 'w' } else { 'r' }),
            Binding::Arguments => " Arguments".into(),
            Binding::Records => " Records".into(),
            Binding::Alarm => " Alarm".into(),
            Binding::Tables => " Tables".into(),
        };
        let bindings: String = self.bindings.iter().map(word).collect();
        let tables: String = self.tables.iter().map(|byte| format!("{byte} ")).collect();
        format!(
            "{entry} {arguments_inline} {shared_bytes} {local_bytes} {coarsening} {prints}{bindings}\n{tables}\n{text}"
        )
    }

    fn parse(stored: &str) -> Option<Self> {
        let binding = |word: &str| match word {
            "Arguments" => Some(Binding::Arguments),
            "Records" => Some(Binding::Records),
            "Alarm" => Some(Binding::Alarm),
            "Tables" => Some(Binding::Tables),
            _ => Some(Binding::Buffer {
                number: word.get(1..)?.parse().ok()?,
                writable: word.starts_with('w'),
            }),
        };
        let (head, rest) = stored.split_once('\n')?;
        let (tables, text) = rest.split_once('\n')?;
        let mut words = head.split(' ');
        Some(Self {
            text: text.into(),
            tables: tables.split_whitespace().map(|byte| byte.parse().ok()).collect::<Option<_>>()?,
            entry: words.next()?.into(),
            arguments_inline: words.next()?.parse().ok()?,
            shared_bytes: words.next()?.parse().ok()?,
            local_bytes: words.next()?.parse().ok()?,
            coarsening: words.next()?.parse().ok()?,
            prints: words.next()?.parse().ok()?,
            bindings: words.map(binding).collect::<Option<_>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_survives_the_cache() {
        let buffer = |number, writable| Binding::Buffer { number, writable };
        let listing = Listing {
            text: "two\nlines".into(),
            entry: "main".into(),
            bindings: vec![
                buffer(0, false),
                buffer(12, true),
                Binding::Arguments,
                Binding::Records,
                Binding::Alarm,
                Binding::Tables,
            ],
            tables: vec![0, 255],
            arguments_inline: true,
            shared_bytes: 64,
            local_bytes: 12,
            coarsening: 4,
            prints: false,
        };
        assert_eq!(Listing::parse(&listing.serialise()), Some(listing));
    }
}
