"""What only a person is shown: the status line, the list in `watch`, and notifications."""
