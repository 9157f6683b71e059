"""Exchanging edits with other programs: OpenTimelineIO, CMX 3600 EDL, CSV and labels."""
