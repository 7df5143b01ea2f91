use super::*;

const PLANE: [[f32; 4]; 2] = [[1.5, -2.0, 0.0, 3.0], [4.0, 5.25, 0.0, 0.5]];
const RULE: Rule = Rule { dc: 1.0, rhoc: 1.0, dm: 1.0 };

fn parse(bytes: impl AsRef<[u8]>) -> Result<(usize, Vec<[f32; 4]>)> {
    let file = Points::parse(io::Cursor::new(bytes.as_ref().to_vec()), "test", false, RULE)?;
    let numbers = |point: &Point| [point.position[0], point.position[1], point.position[2], point.weight];
    Ok((file.dimensions, file.points.iter().map(numbers).collect()))
}

#[test]
fn every_way_of_saving_gives_the_same_points() {
    for text in [
        "x,y,weight\n1.5,-2,3\n4,5.25,0.5\n",
        "Weight,X1,x0\r\n3,-2,1.5\r\n0.5,5.25,4",
        "\u{FEFF}x,y,weight\r1.5,-2,3\r4,5.25,.5\r",
        "x\ty\tweight\n1.5\t-2\t3\n4\t5.25\t0.5\n",
        "x\ty\tweight\n1,5\t-2\t3\n4\t5,25\t0,5\n",
        "x;y;weight\n1,5;-2;3\n4;5,25;0,5\n;;\n",
        "x|y|w\n1.5|\u{2212}2|+3\n4|525e-2|5E-1\n",
        "sep=:\nx:y:weight\n1.5:-2:3\n4:5.25:0.5\n",
        "  x    y   weight\n  1.5  -2  3\n  4\t5.25  0.5\n",
        "\"x\", \"y\", \"weight\"\n\"1,5\", \"-2\", 3\n4 ,\"5,25\",\"0,5\"\n",
        "x [cm],y (cm),weight,\n1.5,-2,3,\n\n   \n,,\n4,5.25,0.5,\n",
        "x,y,weight\ncm,cm,[GeV]\n1.5,-2,3\n4,5.25,0.5\n",
        ",x,note,y,weight\n0,1.5,\"a, \"\"b\"\"\n\n# c; d\",-2,3\n1,4,,5.25,0.5\n",
        "Hits in x, y\nx,0,y,5,w,1\nPoints,2\n2024\n\nx,y,weight\n1.5,-2,3\n4,5.25,0.5\n",
        "# a \"comment\nx,y,weight\n1.5,-2,3\n#7,8,9\n% more\n4,5.25,0.5\n",
        "# made by numpy\n# weight y x\n3 -2 1.5\n0.5 5.25 4\n",
        "```csv\nx,y,weight\n1.5,-2,3\n\u{FEFF}x,y,weight\n4,5.25,0.5\n```\n",
        "1.5,-2,3\n4,5.25,0.5\n",
        "1,5;-2;3\n4;5,25;0,5\n",
        "1,5 -2 3\n4 5,25 0,5\n",
        "1.5, -2, 3\n4, 5.25, 0.5\n",
        "x y positions\n\n1.5,-2,3\n4,5.25,0.5\n",
        "\"x\" \"y\" \"weight\"\n\"1\" 1.5 -2 3\n\"2\" 4 5.25 0.5\n",
        "\"x\",\"y\",\"weight\"\n\"1\",1.5,-2,3\n\"2\",4,5.25,0.5\n",
        "\"a note\" \"x\" \"y\" \"w\"\n\"row 1\" \"a b\" 1.5 -2 3\n\"2\" \"\" 4 5.25 0.5\n",
        "      x     y  weight\n9   1.5 -2.00     3.0\n10  4.0  5.25     0.5\n",
        "y [cm] x (cm) weight [GeV / c]\n-2 1.5 3\ny [cm] x (cm) weight [GeV / c]\n5.25 4 0.5\n",
        "# weight,y,x\n3 -2 1.5\n# weight,y,x\n0.5 5.25 4\n",
        "# weight y x\n3,-2,1.5\n0.5,5.25,4\n",
        "weight y x\n3,-2,1.5\n0.5,5.25,4\n",
        "axis,x\npoints,2\nx,y,weight\n1.5,-2,3\n4,5.25,0.5\n",
        "x_cm,Y/cm,weight_GeV\n1.5,-2,3\n4,5.25,0.5\n",
        "x0 / m;x_1 in metres;w-kg\n1.5;-2;3\n4;5.25;0.5\n",
        "x..mm.\ty.mm\tweight\n1.5\t-2\t3\n4\t5.25\t0.5\n",
        "x_cm,x,y,weight,z_score,zone,y_err\n9,1.5,-2,3,9,9,9\n9,4,5.25,0.5,9,9,9\n",
        "name,x,y,weight,kind\nTotalizer,1.5,-2,3,max\nSummit,4,5.25,0.5,total loss\n",
        "note,x,y,weight\n\"two\nlines\",1.5,-2,3\nb,4,5.25,0.5\n",
        "Run 7;;\n1,5;-2;3\n4;5,25;0,5\n",
    ] {
        assert_eq!(
            parse(text).unwrap_or_else(|error| panic!("{text:?}: {error:#}")),
            (2, PLANE.to_vec()),
            "{text:?}"
        );
    }
}

#[test]
fn utf16_and_latin1_are_read() {
    let text = "Température\r\nx [µm]\ty\tweight\r\n1.5\t-2\t3\r\n4\t5.25\t0.5\r\n";
    for mark in ["", "\u{FEFF}"] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = format!("{mark}{text}").encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(parse(bytes).unwrap().1, PLANE);
        }
    }
    assert_eq!(parse(text.chars().map(|c| c as u8).collect::<Vec<_>>()).unwrap().1, PLANE);
}

#[test]
fn the_columns_give_the_dimensions() {
    for (text, dimensions, point) in [
        ("7\n", 1, [7.0, 0.0, 0.0, 1.0]),
        ("7,8\n", 2, [7.0, 8.0, 0.0, 1.0]),
        ("7,8,9\n", 2, [7.0, 8.0, 0.0, 9.0]),
        ("7,8,9,2\n", 3, [7.0, 8.0, 9.0, 2.0]),
        ("x\n7,5\n", 1, [7.5, 0.0, 0.0, 1.0]),
        ("x0,weight\n7,8\n", 1, [7.0, 0.0, 0.0, 8.0]),
        ("Z,Y,X\n7,8,9\n", 3, [9.0, 8.0, 7.0, 1.0]),
        ("x,y,z_cm\n7,8,9\n", 3, [7.0, 8.0, 9.0, 1.0]),
        ("x y z/cm\n7 8 9\n", 3, [7.0, 8.0, 9.0, 1.0]),
        ("x,y_um\n7,8\n", 2, [7.0, 8.0, 0.0, 1.0]),
        ("x;y\n1,250;2\n", 2, [1.25, 2.0, 0.0, 1.0]),
    ] {
        assert_eq!(parse(text).unwrap(), (dimensions, vec![point]), "{text:?}");
    }
    assert_eq!(parse("x,y\n").unwrap(), (2, vec![]));
}

#[test]
fn a_bad_or_ambiguous_file_gets_a_message_with_its_line() {
    for (text, message) in [
        ("", "the file is empty"),
        ("x,y\r\n\r\n1,2\r\n3,abc\r\n", "line 4, column \"y\": \"abc\" is not a number"),
        ("x,y,note\n1,2,\"a\nb\"\n3,,c\n", "line 4, column \"y\": the cell is empty"),
        ("x,y\n1\n", "line 2, column \"y\": the cell is empty"),
        ("x,y\nn/a,n/a\n1,2\n", "line 2, column \"x\""),
        ("x,y\n#N/A,2\n", "line 2, column \"x\""),
        ("x,y\n1,NaN\n", "line 2, column \"y\": \"NaN\" is not a finite"),
        ("x,y\n1e39,1\n", "line 2, column \"x\": \"1e39\" is not a finite"),
        ("oops,2,3\n4,5,6\n", "line 1, column 1"),
        ("1,2\n3,4,5\n", "line 2: this row has 3 cells, but line 1 has 2"),
        ("x,y\n1,5,2,5\n", "line 2: this row has 4 cells"),
        ("x,y,note\n1,2,\"open\n3,4,b\n", "line 2: a quotation mark is never closed"),
        ("x0,x1,x2,x3\n1,2,3,4\n", "line 1: \"x3\" is a fourth coordinate"),
        ("x,y,z,w\n1,2,3,4\n", "line 1: after z, \"w\" could be a fourth coordinate"),
        ("title\n1,2,3,4,5\n", "line 2: 5 columns without a header would need a fourth coordinate"),
        ("x,z\n1,2\n", "line 1: no column is named y or x1"),
        ("x,X0\n1,2\n", "line 1: the columns \"x\" and \"X0\" mean the same"),
        ("lat,lon\n1,2\n", "line 1: this looks like a header"),
        ("1,2\nx,y\n3,4\n", "line 1: there is data above the header"),
        ("1,2,3\n4,5,6\n# x,y,z,weight\n", "line 1: there is data above the header in line 3"),
        ("1\n2\n3\nx,y\n3,4\n", "line 1: there is data above the header"),
        ("x,y\n1,2\nx,y,weight\n1,2,3\n", "line 3: this header differs from the one in line 1"),
        ("x,y\n1,2\nx;y;weight\n1;2;3\n", "line 3: this header differs"),
        ("id,x\na,1\nid,x,y\nb,1,2\n", "line 3: this header differs"),
        ("x,y,weight\n1,2,3\nx,y\n1,2\n", "line 3: this header differs"),
        ("# x y\n1 2\n# y x\n3 4\n", "line 3: this header differs"),
        ("1;2;3\n4,5,6\n7,8,9\n", "line 1: these numbers are not separated like those in line 2"),
        ("x y\n1 2 3\n", "line 2: this row has 3 cells, but line 1 has 2; if each row starts"),
        ("x e\n1 0.5 3\n2 0.7 4\n", "line 2: this row has 3 cells"),
        ("x y e\n1 2 3 4\n", "line 2: this row has 4 cells"),
        ("\"a\" \"b\"\n\"1\" 2 3\n", "line 1: this looks like a header"),
        ("id x y e\n1 2 3 4\n2   5 6\n", "line 3: this row has 3 cells, but line 1 has 4; spaces"),
        ("id x y e\n2   5 6\n1 2 3 4\n", "line 2: this row has 3 cells"),
        ("id,x\n#1,2\n", "line 2: this could be a comment or a row"),
        ("x;y\n1.234;2\n3,5;4\n", "line 3, column \"x\": \"3,5\" does not go with \"1.234\" in line 2"),
        ("x;y\n1.234,5;2\n", "without thousands separators"),
        ("x\ty\n7\t8\n1,234\t2\n", "line 3: the comma in \"1,234\" could mark decimals or thousands"),
        ("x,y,pos_z\n1,2,3\n", "line 1: \"pos_z\" could be a coordinate"),
        ("x,y,z/furlong\n1,2,3\n", "line 1: \"z/furlong\" could be a coordinate"),
        ("x,Ycm\n1,2\n", "line 1: \"Ycm\" could be a coordinate"),
        ("x,y,z,x3_cm\n1,2,3,4\n", "is a fourth coordinate"),
        ("x_m,y,z [cm]\n1,2,3\n", "\"x_m\" and \"z [cm]\" are in different units"),
        ("name,x,y\na,0,0\nTotal,1.5,0\n", "line 3: \"Total\" marks this row as a summary"),
        ("x,y,name\n0,0,a\n1,1,MEAN:\n", "line 3: \"MEAN:\" marks this row"),
        ("id,name,x\n1,a,0\n,Average (all),1\n", "line 3: \"Average (all)\" marks this row"),
        ("name,x\na,0\nEast Total,1\nb,2\n", "line 3: \"East Total\" marks this row"),
        ("name,x\na,0\nmedian,1\n", "line 3: \"median\" marks this row"),
        ("x,y\n1,2\nSum,2\n", "line 3: \"Sum\" marks this row"),
        ("x,y,note\n1,2,a\n3,4,\"\n5,6,\"\n", "line 3: a quotation mark opens a cell that takes in line 4"),
        ("note,x,y\na,1,2\n\",3,4\n\",5,6\n", "line 3: a quotation mark opens a cell that takes in line 4"),
        ("a,1,2\nname,x,y\nz,3,4\n", "line 1: there is data above the header in line 2"),
        ("PK\u{3}\u{4}", "export the table as CSV"),
    ] {
        let error = format!("{:#}", parse(text).expect_err(text));
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn only_what_could_have_thousands_separators_is_said_to() {
    for (cell, is_grouped) in [("1 234", true), ("1'234.5", true), ("1 2 3", false), ("0.125 0.250", false)] {
        let error = format!("{:#}", parse(format!("x;y\n{cell};1\n")).unwrap_err());
        assert_eq!(error.contains("thousands"), is_grouped, "{error}");
    }
}

#[test]
fn a_declared_decimal_comma_settles_the_notation() {
    let read = |text: &'static str| Points::parse(text.as_bytes(), "test", true, RULE);
    for (text, position) in [("1,5\n2,5\n", [1.5, 0.0, 0.0]), ("\"1,5\",2\n", [1.5, 2.0, 0.0])] {
        assert_eq!(read(text).unwrap().points[0].position, position, "{text:?}");
    }
    for (text, message) in [("x\n1.234\n", "\"1.234\" has a point"), ("1,5,2,5\n", "commas mark decimals")] {
        let error = format!("{:#}", read(text).err().unwrap());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn rows_past_the_sample_are_read_alike() {
    let rows = "1,2\n\n".repeat(1000);
    assert_eq!(parse(format!("x,y\n{rows}")).unwrap().1.len(), 1000);
    assert!(format!("{:#}", parse(format!("x,y\n{rows}1,?")).unwrap_err()).starts_with("line 2002,"));
}

#[test]
fn a_line_without_an_end_is_refused() {
    let error = Points::parse(io::repeat(b'1'), "test", false, RULE).err().unwrap();
    assert!(error.to_string().contains("line 1 is longer than"), "{error}");
}
