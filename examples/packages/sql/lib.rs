//! Empty: `cargo package` refuses a package whose targets all lie outside its folder.
