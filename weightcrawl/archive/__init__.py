"""Write mirrors and WARC files, and read WARC files for replay."""
