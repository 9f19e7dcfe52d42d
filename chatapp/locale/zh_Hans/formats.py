# Django pads the month but not the day: 01月3日.
MONTH_DAY_FORMAT = "n月j日"
