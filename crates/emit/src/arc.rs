//! The run time of blocks, ARC and classes, and the headers that programs include for it.

macro_rules! part {
    ($($file:literal),*) => {
        concat!(
            include_str!("../runtime/unique.h"),
            include_str!("../runtime/arc/shared.h"),
            $(include_str!(concat!("../runtime/arc/", $file))),*
        )
    };
}

/// Translation units with their names. As members of an archive, each is linked only if the program needs it and has no
/// other definition. Only the last needs libobjc.
pub const PARTS: [(&str, &str); 4] = [
    ("blocks", part!("blocks.c")),
    ("strong", part!("strong.c")),
    ("weak", part!("weak.c")),
    ("classes", part!("classes.h", "objects.h", "counts.c", "classes.c", "messages.c", "properties.c", "nsobject.c")),
];

/// What translated classes and messages call.
pub const CLASS_INTERFACE: &str = include_str!("../runtime/arc/classes.h");

/// An object that needs libobjc has a symbol that begins so.
pub const CLASS_PREFIX: &str = "loopwright_objc_";

/// The symbol that all copies of the run time in a process must share.
pub const STATE: &str = "loopwright_v1_arc";

/// By the name under which each is included.
pub const HEADERS: [(&str, &str); 2] = [
    ("Block.h", include_str!("../runtime/arc/include/Block.h")),
    ("objc/NSObject.h", include_str!("../runtime/arc/include/objc/NSObject.h")),
];
