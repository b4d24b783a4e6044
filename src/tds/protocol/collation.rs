//! Which code page a `char`, `varchar` or `text` value is in (2.2.5.1.2).

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::tds::Error;

/// A 20-bit locale, 8 flags, a 4-bit version and a sort order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Collation(pub [u8; 5]);

const UTF_8: u16 = 65001;

impl Collation {
    pub fn decode(self, bytes: &[u8]) -> Result<String, Error> {
        let Some(page) = self.code_page() else {
            return Err(Error::conversion(format_args!(
                "the code page of collation {:02X?} is unknown; read the value as bytes, \
                 or cast it to nvarchar",
                self.0
            )));
        };
        let text = match page {
            437 => Some(yore::code_pages::CP437.decode(bytes)),
            850 => Some(yore::code_pages::CP850.decode(bytes)),
            _ => encoding(page).decode_without_bom_handling_and_without_replacement(bytes),
        };
        text.map(Cow::into_owned).ok_or_else(|| {
            Error::conversion(format_args!(
                "the text is not valid in code page {page}; read it as bytes"
            ))
        })
    }

    /// Fails on a character that the code page lacks, rather than send another in its place.
    #[inline]
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, Error> {
        if text.is_ascii() {
            return Ok(text.as_bytes().into());
        }
        let bytes = match self.code_page() {
            Some(437) => yore::code_pages::CP437.encode(text).ok(),
            Some(850) => yore::code_pages::CP850.encode(text).ok(),
            page => page.map(|page| encoding(page).encode(text).0),
        };
        // The encoders put an HTML escape or a look-alike for what they lack.
        let is_exact = |bytes: &Cow<'_, [u8]>| self.decode(bytes).is_ok_and(|back| back == text);
        bytes.filter(is_exact).ok_or_else(|| {
            let page = self.code_page().map(|page| format!("code page {page}"));
            let page =
                page.unwrap_or_else(|| "the collation's code page, as far as we know it,".into());
            Error::conversion(format_args!("the text has a character that {page} lacks"))
        })
    }

    pub fn code_page(self) -> Option<u16> {
        match self.0 {
            [_, _, _, flags, _] if flags & 0x04 != 0 => Some(UTF_8),
            [low, high, _, _, 0] => page_of_language(u16::from_le_bytes([low, high])),
            [.., sort_order] => page_of_sort_order(sort_order),
        }
    }
}

/// For the collations named `SQL_…`.
fn page_of_sort_order(id: u8) -> Option<u16> {
    Some(match id {
        30..=35 => 437,
        40..=45 | 49 | 55..=61 => 850,
        50..=54 | 71..=75 | 183..=186 | 210..=217 => 1252,
        80..=98 => 1250,
        104..=108 => 1251,
        112..=114 | 120..=122 | 124 => 1253,
        128..=130 => 1254,
        136..=138 => 1255,
        144..=146 => 1256,
        152..=160 => 1257,
        192 | 193 | 200 => 932,
        194 | 195 => 949,
        196 | 197 | 201 | 202 => 950,
        198 | 199 | 203 => 936,
        204..=206 => 874,
        _ => return None,
    })
}

/// For the Windows collations. The low ten bits are the language, and the rest its region, which
/// matters only where it picks the script.
fn page_of_language(id: u16) -> Option<u16> {
    Some(match (id, id & 0x3FF) {
        (0x0804 | 0x1004, _) => 936,
        (0x0C1A | 0x1C1A | 0x201A | 0x082C | 0x0843, _) => 1251,
        (_, 0x04) => 950,
        (_, 0x11) => 932,
        (_, 0x12) => 949,
        (_, 0x1E) => 874,
        (_, 0x05 | 0x0E | 0x15 | 0x18 | 0x1A..=0x1C | 0x24 | 0x42) => 1250,
        (_, 0x02 | 0x19 | 0x22 | 0x23 | 0x28 | 0x2F | 0x3F | 0x40 | 0x44 | 0x50 | 0x6D | 0x85) => {
            1251
        }
        (_, 0x08) => 1253,
        (_, 0x1F | 0x2C | 0x43) => 1254,
        (_, 0x0D) => 1255,
        (_, 0x01 | 0x20 | 0x29 | 0x80 | 0x8C) => 1256,
        (_, 0x25..=0x27) => 1257,
        (_, 0x2A) => 1258,
        (_, 0x03 | 0x06 | 0x07 | 0x09..=0x0C | 0x0F | 0x10 | 0x13 | 0x14 | 0x16 | 0x17 | 0x1D)
        | (_, 0x21 | 0x2B | 0x2D | 0x2E | 0x36..=0x38 | 0x3B | 0x3C | 0x3E | 0x41 | 0x52 | 0x56)
        | (_, 0x5F | 0x62 | 0x6E | 0x6F | 0x7A | 0x7C | 0x7E | 0x82..=0x84) => 1252,
        _ => return None,
    })
}

fn encoding(page: u16) -> &'static Encoding {
    match page {
        874 => encoding_rs::WINDOWS_874,
        932 => encoding_rs::SHIFT_JIS,
        936 => encoding_rs::GBK,
        949 => encoding_rs::EUC_KR,
        950 => encoding_rs::BIG5,
        1250 => encoding_rs::WINDOWS_1250,
        1251 => encoding_rs::WINDOWS_1251,
        1252 => encoding_rs::WINDOWS_1252,
        1253 => encoding_rs::WINDOWS_1253,
        1254 => encoding_rs::WINDOWS_1254,
        1255 => encoding_rs::WINDOWS_1255,
        1256 => encoding_rs::WINDOWS_1256,
        1257 => encoding_rs::WINDOWS_1257,
        1258 => encoding_rs::WINDOWS_1258,
        _ => encoding_rs::UTF_8,
    }
}
