/* The process_* series that every Prometheus client has. */
#pragma once

/* Notes the present as the time that the process started. */
void usage_begin(void);
/* Brings the rest up to date, for a scrape. May wait. */
void usage_sample(void);
