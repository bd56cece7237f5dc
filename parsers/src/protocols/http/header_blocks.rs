//! The few headers of HTTP/2 that matter here, out of one direction's compressed blocks (RFC 7541).
//!
//! The table and the Huffman code are a library's. The blocks are walked here, because the decoders at hand either
//! panic on damaged input or take a hundred times as long.

use std::borrow::Cow;

use httlib_hpack::table::Table;
use httlib_huffman::DecoderSpeed;

use super::semantics::number;

/// No implementation's table is larger by default. It bounds what a connection can make the decoder keep.
const MAX_TABLE_BYTES: u32 = 64 * 1024;
/// As many entries as the default table of 4096 bytes can hold.
const UNKNOWN_ENTRIES: usize = 128;

#[derive(Debug, Default)]
pub struct Headers {
    pub method: Option<Vec<u8>>,
    pub path: Option<Vec<u8>>,
    pub authority: Option<Vec<u8>>,
    pub content_type: Option<Vec<u8>>,
    pub has_length: bool,
    pub status: Option<u16>,
    pub grpc_status: Option<u16>,
}

impl Headers {
    fn take(&mut self, name: &[u8], value: &[u8]) {
        match name {
            b":method" => self.method = Some(value.to_vec()),
            b":path" => self.path = Some(value.to_vec()),
            b":authority" => self.authority = Some(value.to_vec()),
            b"content-type" => self.content_type = Some(value.to_vec()),
            b"content-length" => self.has_length = true,
            b":status" => self.status = number(value),
            b"grpc-status" => self.grpc_status = number(value),
            _ => {}
        }
    }
}

#[derive(Debug, Default)]
pub struct HeaderBlocks {
    /// None until the first block, and again after one was missed.
    table: Option<Box<Table<'static>>>,
}

impl HeaderBlocks {
    /// A block may have gone by unread.
    pub fn forget(&mut self) {
        self.table = None;
    }

    /// The headers up to any damage.
    pub fn decode(&mut self, mut block: &[u8]) -> Headers {
        let mut headers = Headers::default();
        let table = self.table.get_or_insert_with(table_of_unknown_entries);
        while !block.is_empty() {
            if read_field(&mut block, table, &mut headers).is_none() {
                self.forget();
                break;
            }
        }
        headers
    }
}

/// The entries that unseen blocks added are stood in for by empty ones. Entries are numbered from the newest, so all
/// that is added from now on is read rightly, and a reference to an older one gives nothing.
fn table_of_unknown_entries() -> Box<Table<'static>> {
    let mut table = Box::<Table>::default();
    for _ in 0..UNKNOWN_ENTRIES {
        table.insert(Vec::new(), Vec::new());
    }
    table
}

/// Section 6. None if the block is damaged.
fn read_field(block: &mut &[u8], table: &mut Table, headers: &mut Headers) -> Option<()> {
    match block.first()? {
        0x80.. => {
            let (name, value) = table.get(read_integer(block, 7)?)?;
            headers.take(name, value);
        }
        0x40.. => {
            let (name, value) = read_literal(block, 6, table)?;
            headers.take(&name, &value);
            let (name, value) = (name.into_owned(), value.into_owned());
            table.insert(name, value);
        }
        0x20.. => table.update_max_dynamic_size(read_integer(block, 5).filter(|&bytes| bytes <= MAX_TABLE_BYTES)?),
        _ => {
            let (name, value) = read_literal(block, 4, table)?;
            headers.take(&name, &value);
        }
    }
    Some(())
}

type Text<'a> = Cow<'a, [u8]>;

fn read_literal<'a, 'b: 'a>(block: &mut &'b [u8], index_bits: u32, table: &'a Table) -> Option<(Text<'a>, Text<'a>)> {
    let name = match read_integer(block, index_bits)? {
        0 => read_text(block)?,
        index => table.get(index)?.0.into(),
    };
    Some((name, read_text(block)?))
}

/// Section 5.1. It begins in the lowest `bits` of a byte.
fn read_integer(block: &mut &[u8], bits: u32) -> Option<u32> {
    let full = (1 << bits) - 1;
    let mut value = u32::from(*block.split_off_first()?) & full;
    if value < full {
        return Some(value);
    }
    for shift in [0, 7, 14, 21] {
        let byte = *block.split_off_first()?;
        value += u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Section 5.2.
fn read_text<'a>(block: &mut &'a [u8]) -> Option<Text<'a>> {
    let is_coded = *block.first()? >= 0x80;
    let length = read_integer(block, 7)? as usize;
    let bytes = block.split_off(..length)?;
    if !is_coded {
        return Some(bytes.into());
    }
    let mut text = Vec::with_capacity(2 * length);
    httlib_huffman::decode(bytes, &mut text, DecoderSpeed::FiveBits).ok()?;
    Some(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first two requests of RFC 7541, appendix C.4.
    const FIRST: &[u8] = b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
    const SECOND: &[u8] = b"\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf";

    #[test]
    fn a_later_block_refers_to_an_earlier_ones_entry() {
        let mut blocks = HeaderBlocks::default();
        for block in [FIRST, SECOND] {
            let headers = blocks.decode(block);
            assert_eq!((headers.method.unwrap(), headers.path.unwrap()), (b"GET".to_vec(), b"/".to_vec()));
            assert_eq!(headers.authority.unwrap(), b"www.example.com");
        }
    }

    #[test]
    fn a_cut_block_gives_what_came_before_the_cut_and_forgets_the_table() {
        for length in 4..FIRST.len() {
            let mut blocks = HeaderBlocks::default();
            blocks.decode(FIRST);
            let headers = blocks.decode(&FIRST[..length]);
            assert_eq!((headers.path, headers.authority), (Some(b"/".to_vec()), None));
            assert_eq!(blocks.decode(SECOND).authority, None);
        }
    }

    #[test]
    fn every_byte_survives_the_huffman_code_at_every_padding() {
        for (byte, lead) in (0..=255).flat_map(|byte| (0..8).map(move |lead| (byte, lead))) {
            let path = [vec![b'a'; lead], vec![byte]].concat();
            let mut coded = Vec::new();
            httlib_huffman::encode(&path, &mut coded).unwrap();
            let block = [vec![0x04, 0x80 | coded.len() as u8], coded].concat();
            assert_eq!(HeaderBlocks::default().decode(&block).path, Some(path));
        }
    }
}
