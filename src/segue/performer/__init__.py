"""The learned performer: a frame library, audio-to-motion prediction, and the file holding both."""
