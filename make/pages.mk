# The pages' template, style and scripts, and the chart library that they draw with.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
$(eval $(call embed,page_files,$(sort $(wildcard src/report/page/*)) $(CHART_JS)))
