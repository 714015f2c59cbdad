//! A workbook, a document and a presentation in Office Open XML.

use super::{table, zip};

/// The document holds this in two runs, as one does in which a word was ever edited.
pub(crate) const SENTENCE: &str = "A meadow with an orchid in it.";

const SCHEMAS: &str = "http://schemas.openxmlformats.org";

/// A file of the package.
struct Part {
    path: String,
    /// The end of its media type, such as `spreadsheetml.worksheet`.
    kind: &'static str,
    xml: String,
    /// The role and the path of each part that it refers to, as `rId1` and so on.
    links: Vec<(&'static str, String)>,
}

/// `root` is the name of the outer element, with any attributes.
fn part(path: &str, kind: &'static str, root: &str, body: &str) -> Part {
    let own = match kind.split('.').next().unwrap_or_default() {
        "spreadsheetml" => format!(r#"xmlns="{SCHEMAS}/spreadsheetml/2006/main""#),
        "wordprocessingml" => format!(r#"xmlns:w="{SCHEMAS}/wordprocessingml/2006/main""#),
        _ => format!(
            r#"xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main""#
        ),
    };
    let links = format!(r#"xmlns:r="{SCHEMAS}/officeDocument/2006/relationships""#);
    let name = root.split(' ').next().unwrap_or_default();
    let xml = format!("<{root} {own} {links}>{body}</{name}>");
    Part { path: path.to_owned(), kind, xml, links: Vec::new() }
}

impl Part {
    /// `path` is from the folder of this part.
    fn link(mut self, role: &'static str, path: &str) -> Self {
        self.links.push((role, path.to_owned()));
        self
    }
}

/// The first part is the main one.
fn package(parts: &[Part]) -> Vec<u8> {
    let relationships = |links: &[(&str, String)]| {
        let each = joined(links.iter().zip(1..), |((role, path), number)| {
            let role = format!("{SCHEMAS}/officeDocument/2006/relationships/{role}");
            format!(r#"<Relationship Id="rId{number}" Type="{role}" Target="{path}"/>"#)
        });
        format!(
            r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{each}</Relationships>"#
        )
    };
    let types = joined(parts, |Part { path, kind, .. }| {
        let kind = format!("application/vnd.openxmlformats-officedocument.{kind}+xml");
        format!(r#"<Override PartName="/{path}" ContentType="{kind}"/>"#)
    });
    let types = format!(
        "<Types xmlns=\"{SCHEMAS}/package/2006/content-types\"><Default Extension=\"rels\" \
         ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>\
         <Default Extension=\"xml\" ContentType=\"application/xml\"/>{types}</Types>"
    );
    let main = Vec::from_iter(parts.first().map(|it| ("officeDocument", it.path.clone())));
    let mut entries = vec![
        ("[Content_Types].xml".to_owned(), types),
        ("_rels/.rels".into(), relationships(&main)),
    ];
    for part in parts {
        entries.push((part.path.clone(), part.xml.clone()));
        if let Some((folder, name)) = part.path.rsplit_once('/').filter(|_| !part.links.is_empty())
        {
            entries.push((format!("{folder}/_rels/{name}.rels"), relationships(&part.links)));
        }
    }
    for (_, xml) in &mut entries {
        xml.insert_str(0, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n");
    }
    zip::archive(&entries)
}

fn joined<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect()
}

/// Two sheets that hold the table, so that one can be deleted.
pub(super) fn workbook() -> Vec<u8> {
    let rows = joined(table::lines().zip(1..), |(cells, row)| {
        let cells = joined(cells.into_iter().zip('A'..), |(cell, column)| {
            match table::typed(cell).is_number() {
                true => format!(r#"<c r="{column}{row}"><v>{cell}</v></c>"#),
                false => {
                    format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{cell}</t></is></c>"#)
                }
            }
        });
        format!(r#"<row r="{row}">{cells}</row>"#)
    });
    // The view and the row height are optional, but every real sheet has them and readers count on it.
    let data = format!(
        "<dimension ref=\"{}\"/><sheetViews><sheetView workbookViewId=\"0\"/></sheetViews>\
         <sheetFormatPr defaultRowHeight=\"15\"/><sheetData>{rows}</sheetData>",
        table::EXTENT
    );
    let sheet = |path| part(path, "spreadsheetml.worksheet", "worksheet", &data);
    let sheets = format!(
        "<bookViews><workbookView/></bookViews><sheets>\
         <sheet name=\"{}\" sheetId=\"1\" r:id=\"rId1\"/>\
         <sheet name=\"Sheet2\" sheetId=\"2\" r:id=\"rId2\"/></sheets>",
        table::SHEET
    );
    let styles = "<fonts count=\"1\"><font><sz val=\"11\"/><name val=\"Calibri\"/></font></fonts>\
        <fills count=\"2\"><fill><patternFill patternType=\"none\"/></fill>\
        <fill><patternFill patternType=\"gray125\"/></fill></fills>\
        <borders count=\"1\"><border><left/><right/><top/><bottom/><diagonal/></border></borders>\
        <cellStyleXfs count=\"1\"><xf numFmtId=\"0\" fontId=\"0\" fillId=\"0\" borderId=\"0\"/>\
        </cellStyleXfs><cellXfs count=\"1\">\
        <xf numFmtId=\"0\" fontId=\"0\" fillId=\"0\" borderId=\"0\" xfId=\"0\"/></cellXfs>\
        <cellStyles count=\"1\"><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles>";
    package(&[
        part("xl/workbook.xml", "spreadsheetml.sheet.main", "workbook", &sheets)
            .link("worksheet", "worksheets/sheet1.xml")
            .link("worksheet", "worksheets/sheet2.xml")
            .link("styles", "styles.xml"),
        sheet("xl/worksheets/sheet1.xml"),
        sheet("xl/worksheets/sheet2.xml"),
        part("xl/styles.xml", "spreadsheetml.styles", "styleSheet", styles),
    ])
}

/// Headings, paragraphs and the table, with the styles that tools commonly apply.
pub(super) fn document() -> Vec<u8> {
    let paragraph = |style: &str, text: &str| {
        format!(
            r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"#
        )
    };
    let rows = joined(table::lines(), |cells| {
        let cells = joined(cells, |cell| format!("<w:tc>{}</w:tc>", paragraph("Normal", cell)));
        format!("<w:tr>{cells}</w:tr>")
    });
    let next_run = "wi</w:t></w:r><w:r><w:t>th";
    let grid = r#"<w:gridCol w:w="1440"/>"#.repeat(table::COLUMNS.len());
    let body = [
        "<w:body>",
        &paragraph("Heading1", "Meadow"),
        &paragraph("Normal", &SENTENCE.replace("with", next_run)),
        &paragraph("Heading2", "Plants"),
        &format!("<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"),
        &paragraph("Normal", "A juniper stands beside the meadow."),
        "<w:sectPr><w:pgSz w:w=\"12240\" w:h=\"15840\"/><w:pgMar w:top=\"1440\" w:right=\"1440\" \
         w:bottom=\"1440\" w:left=\"1440\" w:header=\"720\" w:footer=\"720\" w:gutter=\"0\"/>\
         </w:sectPr></w:body>",
    ];
    let names = "Normal,Title,heading 1,heading 2,heading 3,List Bullet,List Number,Table Grid";
    let styles = joined(names.split(','), |name| {
        let id = name.replace("heading", "Heading").replace(' ', "");
        let kind = if name == "Table Grid" { "table" } else { "paragraph" };
        let about = format!(r#"w:type="{kind}" w:default="{}""#, u8::from(name == "Normal"));
        format!(r#"<w:style {about} w:styleId="{id}"><w:name w:val="{name}"/></w:style>"#)
    });
    package(&[
        part("word/document.xml", "wordprocessingml.document.main", "w:document", &body.concat())
            .link("styles", "styles.xml"),
        part("word/styles.xml", "wordprocessingml.styles", "w:styles", &styles),
    ])
}

/// Two slides with a title and a body. Programs pick a layout by its position among the usual
/// first seven, so there are as many.
pub(super) fn presentation() -> Vec<u8> {
    const LAYOUTS: std::ops::RangeInclusive<u32> = 1..=7;
    /// The ids of masters and layouts start here.
    const FIRST_ID: u32 = 1 << 31;
    let layout_path = |number| format!("slideLayouts/slideLayout{number}.xml");
    let layout = |number| {
        part(
            &format!("ppt/{}", layout_path(number)),
            "presentationml.slideLayout",
            "p:sldLayout",
            &shapes("", ""),
        )
        .link("slideMaster", "../slideMasters/slideMaster1.xml")
    };
    let slide = |number: u8, title, body| {
        let path = format!("ppt/slides/slide{number}.xml");
        part(&path, "presentationml.slide", "p:sld", &shapes(title, body))
            .link("slideLayout", &format!("../{}", layout_path(2)))
    };
    let accents = joined(1..=6, |it| format!(r#" accent{it}="accent{it}""#));
    let layouts =
        joined(LAYOUTS, |it| format!(r#"<p:sldLayoutId id="{}" r:id="rId{it}"/>"#, FIRST_ID + it));
    let master = format!(
        "{}<p:clrMap bg1=\"lt1\" tx1=\"dk1\" bg2=\"lt2\" tx2=\"dk2\"{accents} hlink=\"hlink\" \
         folHlink=\"folHlink\"/><p:sldLayoutIdLst>{layouts}</p:sldLayoutIdLst>",
        shapes("", "")
    );
    let master = part(
        "ppt/slideMasters/slideMaster1.xml",
        "presentationml.slideMaster",
        "p:sldMaster",
        &master,
    );
    let master = LAYOUTS
        .fold(master, |it, number| it.link("slideLayout", &format!("../{}", layout_path(number))));
    let lists = format!(
        "<p:sldMasterIdLst><p:sldMasterId id=\"{FIRST_ID}\" r:id=\"rId1\"/></p:sldMasterIdLst>\
         <p:sldIdLst><p:sldId id=\"256\" r:id=\"rId2\"/><p:sldId id=\"257\" r:id=\"rId3\"/>\
         </p:sldIdLst><p:sldSz cx=\"9144000\" cy=\"6858000\"/><p:notesSz cx=\"6858000\" cy=\"9144000\"/>"
    );
    let mut parts = vec![
        part("ppt/presentation.xml", "presentationml.presentation.main", "p:presentation", &lists)
            .link("slideMaster", "slideMasters/slideMaster1.xml")
            .link("slide", "slides/slide1.xml")
            .link("slide", "slides/slide2.xml"),
        master.link("theme", "../theme/theme1.xml"),
        part("ppt/theme/theme1.xml", "theme", "a:theme name=\"Plain\"", &theme()),
        slide(1, "Meadow", "A meadow with an orchid in it."),
        slide(2, "Plants", "A juniper stands beside the meadow."),
    ];
    parts.extend(LAYOUTS.map(layout));
    package(&parts)
}

fn shapes(title: &str, body: &str) -> String {
    let each = [(2, r#"type="title""#, 300_000, title), (3, r#"idx="1""#, 1_800_000, body)];
    let shapes = joined(each, |(id, role, top, text)| {
        format!(
            "<p:sp><p:nvSpPr><p:cNvPr id=\"{id}\" name=\"Text {id}\"/><p:cNvSpPr/><p:nvPr>\
             <p:ph {role}/></p:nvPr></p:nvSpPr><p:spPr><a:xfrm><a:off x=\"500000\" y=\"{top}\"/>\
             <a:ext cx=\"8000000\" cy=\"1200000\"/></a:xfrm></p:spPr><p:txBody><a:bodyPr/>\
             <a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
        )
    });
    format!(
        "<p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id=\"1\" name=\"\"/><p:cNvGrpSpPr/><p:nvPr/>\
         </p:nvGrpSpPr><p:grpSpPr/>{shapes}</p:spTree></p:cSld>"
    )
}

fn theme() -> String {
    let names = "dk1 lt1 dk2 lt2 accent1 accent2 accent3 accent4 accent5 accent6 hlink folHlink";
    let colours = joined(names.split(' '), |name| {
        let colour = if name.starts_with("lt") { "FFFFFF" } else { "336699" };
        format!(r#"<a:{name}><a:srgbClr val="{colour}"/></a:{name}>"#)
    });
    let font = r#"<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>"#;
    let fill = r#"<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>"#;
    let (fills, lines) = (fill.repeat(3), format!("<a:ln>{fill}</a:ln>").repeat(3));
    let effects = "<a:effectStyle><a:effectLst/></a:effectStyle>".repeat(3);
    format!(
        "<a:themeElements><a:clrScheme name=\"Plain\">{colours}</a:clrScheme>\
         <a:fontScheme name=\"Plain\"><a:majorFont>{font}</a:majorFont><a:minorFont>{font}\
         </a:minorFont></a:fontScheme><a:fmtScheme name=\"Plain\"><a:fillStyleLst>{fills}\
         </a:fillStyleLst><a:lnStyleLst>{lines}</a:lnStyleLst><a:effectStyleLst>{effects}\
         </a:effectStyleLst><a:bgFillStyleLst>{fills}</a:bgFillStyleLst></a:fmtScheme>\
         </a:themeElements>"
    )
}
