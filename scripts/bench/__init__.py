"""Quality against bitrate, beside other codecs, and what each part of the codec is worth."""
