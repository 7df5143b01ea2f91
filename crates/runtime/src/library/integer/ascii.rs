//! The ASCII methods of `u8`.

use crate::device;

#[device(__extends = AsciiMethods)]
impl u8 {
    fn is_ascii(&self) -> bool {
        *self < 0x80
    }

    fn is_ascii_alphabetic(&self) -> bool {
        (*self | 0x20).is_ascii_lowercase()
    }

    fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() || self.is_ascii_digit()
    }

    fn is_ascii_control(&self) -> bool {
        *self < b' ' || *self == 0x7F
    }

    fn is_ascii_digit(&self) -> bool {
        matches!(*self, b'0'..=b'9')
    }

    fn is_ascii_graphic(&self) -> bool {
        matches!(*self, b'!'..=b'~')
    }

    fn is_ascii_hexdigit(&self) -> bool {
        self.is_ascii_digit() || matches!(*self | 0x20, b'a'..=b'f')
    }

    fn is_ascii_lowercase(&self) -> bool {
        matches!(*self, b'a'..=b'z')
    }

    fn is_ascii_punctuation(&self) -> bool {
        self.is_ascii_graphic() && !self.is_ascii_alphanumeric()
    }

    fn is_ascii_uppercase(&self) -> bool {
        matches!(*self, b'A'..=b'Z')
    }

    fn is_ascii_whitespace(&self) -> bool {
        matches!(*self, b'\t' | b'\n' | 0x0C | b'\r' | b' ')
    }

    fn to_ascii_lowercase(&self) -> u8 {
        if self.is_ascii_uppercase() { *self | 0x20 } else { *self }
    }

    fn to_ascii_uppercase(&self) -> u8 {
        if self.is_ascii_lowercase() { *self & !0x20 } else { *self }
    }

    fn make_ascii_lowercase(&mut self) {
        *self = self.to_ascii_lowercase();
    }

    fn make_ascii_uppercase(&mut self) {
        *self = self.to_ascii_uppercase();
    }

    fn eq_ignore_ascii_case(&self, other: &u8) -> bool {
        self.to_ascii_lowercase() == other.to_ascii_lowercase()
    }
}
