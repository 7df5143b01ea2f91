//! What happens where one block ends and the next begins. `points/tests.rs` has the forms that a table may take.

use std::io::Cursor;

use super::lines::BLOCK_BYTES;
use super::*;

/// The line and the number `x` of each row.
fn read(text: String) -> Result<Vec<(u64, f32)>> {
    let table = Table::open(Cursor::new(text), "test", &[&["x"], &["y"]], false)?;
    let mut all = Vec::new();
    table.rows(|row| Ok((row.line(), row.number(0)?)))?.take_while(
        |_| true,
        |rows| {
            all.extend_from_slice(rows);
            Ok(())
        },
    )?;
    Ok(all)
}

/// Rows of whole numbers that take about so many bytes, and their count.
fn filler(bytes: usize, row: &str) -> (String, u64) {
    let row = row.replace("NOTE", &"n".repeat(200));
    (row.repeat(bytes / row.len()), (bytes / row.len()) as u64)
}

#[test]
fn a_block_may_end_anywhere_in_a_row() {
    for end in ["\n", "\r\n", "\r"] {
        let tricky = "7,1,\"a\n\n\"\"b\"\" é\"\n# a \"comment\n8,1,c\n".replace('\n', end);
        let (rows, count) = filler(BLOCK_BYTES - 400, &format!("1,1,NOTE{end}"));
        let start = format!("x,y,note{end}{rows}2,1,");
        for inside in 0..=tricky.len() {
            let padding = "p".repeat(BLOCK_BYTES - start.len() - end.len() - inside);
            let found = read(format!("{start}{padding}{end}{tricky}9,1,d")).unwrap();
            let expected = [(count + 2, 2.0), (count + 3, 7.0), (count + 7, 8.0), (count + 8, 9.0)];
            assert_eq!(found[count as usize..], expected, "{end:?}, {inside} bytes in");
        }
    }
}

#[test]
fn a_quoted_cell_may_span_several_blocks_but_must_end() {
    let (rows, count) = filler(BLOCK_BYTES / 2, "1,1,NOTE\n");
    let (prose, lines) = filler(3 * BLOCK_BYTES, "NOTE\n");
    let found = read(format!("x,y,note\n{rows}2,1,\"{prose}\"\n3,1,a\n")).unwrap();
    assert_eq!(found[count as usize..], [(count + 2, 2.0), (count + 3 + lines, 3.0)]);
    for rest in [prose.clone(), prose.repeat(3) + "\"\n"] {
        let error = read(format!("x,y,note\n{rows}2,1,\"{rest}")).unwrap_err().to_string();
        assert_eq!(error, format!("line {}: a quotation mark is never closed", count + 2));
    }
}

#[test]
fn decimal_marks_are_compared_across_blocks() {
    let (rows, count) = filler(BLOCK_BYTES + 500, "1\t1\tNOTE\n");
    let file =
        |first: &str, second: &str| read(format!("x\ty\tnote\n{rows}{first}\t1\n{rows}{second}\t1\n{rows}"));
    let error = format!("{:#}", file("1.5", "2,5").unwrap_err());
    let expected = format!(
        "line {}, column \"x\": \"2,5\" does not go with \"1.5\" in line {}",
        2 * count + 3,
        count + 2
    );
    assert!(error.starts_with(&expected), "{error}");
    assert!(file("1,250", "2,500").unwrap_err().to_string().contains("could mark decimals or thousands"));
    assert_eq!(file("1,250", "2,5").unwrap()[count as usize], (count + 2, 1.25));
}

#[test]
fn the_first_error_in_the_file_is_the_one_reported() {
    let (rows, count) = filler(BLOCK_BYTES, "1,1,NOTE\n");
    let error = read(format!("x,y,note\n{rows}{rows}first,1\n{rows}second,1\n{rows}\0")).unwrap_err();
    assert_eq!(error.to_string(), format!("line {}, column \"x\"", 2 * count + 2));
}
