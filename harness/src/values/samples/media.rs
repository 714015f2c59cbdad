//! Pictures, a sound and a PDF.

use super::zip::{crc, deflated};

/// The width and the height of each picture.
const SIDE: u8 = 64;

/// A colour gradient.
pub(super) fn png() -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [&(data.len() as u32).to_be_bytes()[..], &body, &crc(&body).to_be_bytes()].concat()
    };
    // Each row starts with its filter, which is none.
    let row = |y: u8| [0].into_iter().chain((0..SIDE).flat_map(move |x| [x * 4, y * 4, 153]));
    let pixels: Vec<u8> = (0..SIDE).flat_map(row).collect();
    let header = chunk(b"IHDR", &[0, 0, 0, SIDE, 0, 0, 0, SIDE, 8, 2, 0, 0, 0]);
    [&b"\x89PNG\r\n\x1a\n"[..], &header, &chunk(b"IDAT", &deflated(&pixels)), &chunk(b"IEND", &[])]
        .concat()
}

/// Shades of grey. With 128 colours a code is one byte, and clearing the table at each row keeps
/// it so.
pub(super) fn gif() -> Vec<u8> {
    const CLEAR: u8 = 128;
    let mut gif = [b"GIF89a", &[SIDE, 0, SIDE, 0, 0xf6, 0, 0][..]].concat();
    gif.extend((0..CLEAR).flat_map(|shade| [shade * 2; 3]));
    gif.extend([b',', 0, 0, 0, 0, SIDE, 0, SIDE, 0, 0, 7]);
    for y in 0..SIDE {
        gif.extend([SIDE + 1, CLEAR].into_iter().chain((0..SIDE).map(|x| x + y)));
    }
    gif.extend([1, CLEAR + 1, 0, b';']);
    gif
}

/// Plain grey, in which every coefficient is zero, so that each Huffman table needs one code.
pub(super) fn jpeg() -> Vec<u8> {
    let segment = |marker, data: &[u8]| [&[0xff, marker, 0, data.len() as u8 + 2], data].concat();
    let huffman = |class: u8| segment(0xc4, &[&[class << 4, 1][..], &[0; 16]].concat());
    let blocks = 3 * usize::from(SIDE / 8).pow(2);
    [
        vec![0xff, 0xd8],
        segment(0xe0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        segment(0xdb, &[&[0][..], &[1; 64]].concat()),
        segment(0xc0, &[8, 0, SIDE, 0, SIDE, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0]),
        huffman(0),
        huffman(1),
        segment(0xda, &[3, 1, 0, 2, 0, 3, 0, 0, 63, 0]),
        // Two bits for each block.
        vec![0; blocks / 4],
        vec![0xff, 0xd9],
    ]
    .concat()
}

/// A second of a sawtooth, in 16 bits and one channel.
pub(super) fn wav() -> Vec<u8> {
    const RATE: u32 = 8_000;
    let sound: Vec<u8> = (0..RATE).flat_map(|at| ((at % 20) as i16 * 200).to_le_bytes()).collect();
    let size = sound.len() as u32;
    let format = [16, 0x1_0001, RATE, RATE * 2, 0x10_0002].map(u32::to_le_bytes).concat();
    let (whole, size) = ((size + 36).to_le_bytes(), size.to_le_bytes());
    [b"RIFF", &whole[..], b"WAVEfmt ", &format, b"data", &size, &sound].concat()
}

/// Two pages with a line of text on each.
pub(super) fn pdf() -> Vec<u8> {
    let page = |content: u8| {
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {content} 0 R \
             /Resources << /Font << /F1 3 0 R >> >> >>"
        )
    };
    let line = |text: &str| {
        let drawing = format!("BT /F1 18 Tf 72 720 Td ({text}) Tj ET");
        format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len())
    };
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [4 0 R 5 0 R] /Count 2 >>".to_owned(),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        page(6),
        page(7),
        line("A meadow with an orchid in it."),
        line("A juniper stands beside the meadow."),
        "<< /Title (Meadow) >>".to_owned(),
    ];
    let size = objects.len() + 1;
    let mut pdf = "%PDF-1.4\n".to_owned();
    let mut offsets = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        offsets += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R /Info 8 0 R >>");
    format!("{pdf}{offsets}{trailer}\nstartxref\n{}\n%%EOF\n", pdf.len()).into()
}
