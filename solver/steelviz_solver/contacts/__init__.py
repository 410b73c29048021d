"""From the contacts of Newton's pipeline to friction patches and their anchors."""
