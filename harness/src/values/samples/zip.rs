//! A ZIP archive whose entries are stored without compression.

/// 15 January 2024, as MS-DOS wrote dates.
const DATE: u16 = (44 << 9) | (1 << 5) | 15;
const VERSION: u16 = 20;

pub(super) fn archive(entries: &[(impl AsRef<str>, impl AsRef<str>)]) -> Vec<u8> {
    let (mut archive, mut directory) = (Vec::new(), Vec::new());
    for (name, content) in entries {
        let (name, content) = (name.as_ref().as_bytes(), content.as_ref().as_bytes());
        // Version, flags, method, time and date; checksum and sizes; lengths of name and extras.
        let mut header: Vec<u8> = [VERSION, 0, 0, 0, DATE].map(u16::to_le_bytes).concat();
        let size = content.len() as u32;
        header.extend([crc(content), size, size].map(u32::to_le_bytes).concat());
        header.extend([name.len() as u16, 0].map(u16::to_le_bytes).concat());

        let offset = (archive.len() as u32).to_le_bytes();
        let made_by = VERSION.to_le_bytes();
        directory.extend([b"PK\x01\x02", &made_by[..], &header, &[0; 10], &offset, name].concat());
        archive.extend([b"PK\x03\x04", &header[..], name, content].concat());
    }
    let count = entries.len() as u16;
    let counts = [0, 0, count, count].map(u16::to_le_bytes).concat();
    let extent = [directory.len() as u32, archive.len() as u32].map(u32::to_le_bytes).concat();
    [&archive[..], &directory, b"PK\x05\x06", &counts, &extent, &[0; 2]].concat()
}

pub(super) fn crc(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// The bytes as a zlib stream.
pub(super) fn deflated(bytes: &[u8]) -> Vec<u8> {
    use std::io::Write;
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    // Writing to memory cannot fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}
