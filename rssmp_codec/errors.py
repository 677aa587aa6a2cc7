"""The one family of exceptions that the package raises."""


class RssmpError(Exception):
    """Anything that rssmp refuses or cannot do."""


class OptionError(RssmpError, ValueError):
    """An option is out of range or contradicts another."""


class DamagedError(RssmpError):
    """An .rss stream is not what an encoder wrote."""


class TargetError(RssmpError):
    """The bitrate or SNR that was asked for cannot be met."""
