//! PDFs and images.

use std::fs::File;

use mermaid_testkit::{Answer, ModelServer};
use serde_json::json;

use super::{GO, read, results};
use crate::home;

/// One black pixel.
pub(crate) const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// What draws `text` on a page.
pub(crate) fn words(text: &str) -> String {
    format!("BT /F 12 Tf 72 700 Td ({text}) Tj ET")
}

/// A PDF whose pages have these contents. They may use the font `F`, and `Loop`, which draws itself.
pub(crate) fn pdf(pages: &[String]) -> String {
    pdf_with_trailer(pages, "")
}

fn pdf_with_trailer(pages: &[String], trailer: &str) -> String {
    let stream =
        |keys: &str, it: &str| format!("<<{keys}/Length {}>>stream\n{it}\nendstream", it.len());
    let kids: String = (0..pages.len()).map(|at| format!("{} 0 R ", 6 + 2 * at)).collect();
    let resources = "/Resources<</Font<</F 3 0 R>>/XObject<</Loop 4 0 R>>>>";
    let key = "ab".repeat(32);
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!(
            "<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 612 792]{resources}>>",
            pages.len()
        ),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
        stream("/Subtype/Form", "/Loop Do"),
        format!("<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"),
    ];
    for content in pages {
        objects.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R>>", objects.len() + 2));
        objects.push(stream("", content));
    }
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::from("0000000000 65535 f \n"));
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\n\
         startxref\n{start}\n%%EOF\n"
    )
}

fn read_pages(offset: usize, limit: usize) -> Answer {
    Answer::call("read_file", json!({"path": "a.pdf", "offset": offset, "limit": limit}))
}

#[test]
fn a_pdf_is_read_by_page() {
    let home = home();
    home.write("a.pdf", pdf(&[words("one"), String::new(), words("three")]));
    assert_eq!(
        results(&home, [read("a.pdf"), read_pages(1, 1), read_pages(3, 9), read_pages(4, 1)]),
        [
            "[Page 1]\none\n\n[Page 2 has no text.]\n\n[Page 3]\nthree\n\n[Pages 1-3 of 3.]",
            "[Page 1]\none\n\n[Pages 1-1 of 3. For more, use read_file with offset 2.]",
            "[Page 3]\nthree\n\n[Pages 3-3 of 3.]",
            "Cannot read a.pdf: the PDF ends at page 3. Lower the offset.",
        ]
    );
}

#[test]
fn a_long_pdf_gives_the_pages_that_fit() {
    let home = home();
    home.write("a.pdf", pdf(&vec![words(&"word ".repeat(200)); 200]));
    let text = &results(&home, [read("a.pdf")])[0];
    let shown = text.matches("[Page ").count();
    assert_eq!(text.matches("word").count(), shown * 200);
    let note =
        format!("[Pages 1-{shown} of 200. For more, use read_file with offset {}.]", shown + 1);
    assert!(text.ends_with(&note), "{text}");
}

#[test]
fn a_page_that_crashes_the_reader_costs_only_that_page() {
    let home = home();
    let no_such_font = words("two").replace("/F ", "/G ");
    home.write("a.pdf", pdf(&[words("one"), no_such_font, "/Loop Do".into(), words("four")]));
    assert_eq!(
        results(&home, [read("a.pdf"), read_pages(3, 9), read_pages(4, 9)]),
        [
            "[Page 1]\none\n\n[Page 2 is damaged.]\n\n\
             [Pages 1-2 of 4. For more, use read_file with offset 3.]",
            "Cannot read a.pdf: page 3 of 4 is damaged, or takes too much time or memory. Try \
             another page.",
            "[Page 4]\nfour\n\n[Pages 4-4 of 4.]",
        ]
    );
}

#[test]
fn a_pdf_with_no_text_to_give_says_why() {
    let home = home();
    home.write("scan", pdf(&[String::new(), String::new()]));
    home.write("locked", pdf_with_trailer(&[words("a")], "/Encrypt 5 0 R/ID[<00><00>]"));
    home.write("cut", &pdf(&[words("a")])[..200]);
    let huge = home.write("huge", "%PDF-1.4\n");
    File::options().write(true).open(huge).unwrap().set_len(60_000_000).unwrap();
    let results = results(&home, ["scan", "locked", "huge", "cut"].map(read));
    assert_eq!(
        results[..3],
        [
            "Cannot read scan: no text is on pages 1-2 of 2. A scanned PDF needs OCR, such as ocrmypdf.",
            "Cannot read locked: the PDF needs a password. Ask the user for a copy without one.",
            "Cannot read huge: the PDF is over 50 MB. Use execute_command with pdftotext.",
        ]
    );
    assert!(results[3].starts_with("Cannot read cut: the PDF is damaged ("), "{}", results[3]);
}

#[test]
fn an_image_is_known_by_its_bytes_and_a_blind_model_is_told_of_it() {
    let home = home();
    home.write("dot.jpg", GIF);
    home.write("page.jpg", "<html>");
    home.write("cars", "BMW");
    home.write("cut.gif", &GIF[..22]);
    let results = results(&home, ["dot.jpg", "page.jpg", "cars", "cut.gif"].map(read));
    let blind = "[dot.jpg is an image of 35 B.]\n\n\
                 [An image is left out, because this model cannot see images.]";
    assert_eq!(results[..3], [blind, "<html>", "BMW"]);
    assert!(results[3].starts_with("Cannot read cut.gif: the image is damaged"), "{}", results[3]);
}

#[test]
fn a_model_with_vision_gets_the_image() {
    let (home, server) = (home(), ModelServer::start([read("dot.jpg"), Answer::text("ok")]));
    home.use_server(&server, "vision = true");
    home.write("dot.jpg", GIF);
    home.run(GO).succeeded();
    assert_eq!(server.chats()[1].to_string().matches("data:image/png;base64,").count(), 1);
}
