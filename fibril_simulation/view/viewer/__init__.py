"""The viewer: a page in the browser that plays a trace, or shows and steers a live run. `page/` holds the page."""
