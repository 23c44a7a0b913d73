/* Keeps many parts of the C library busy. */
#include <fnmatch.h>
#include <glob.h>
#include <pwd.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare(const void* one, const void* other) { return strcoll(one, other); }

int main(void) {
  for (long turn = 0;; ++turn) {
    if (turn == 2) raise(SIGSTOP);
    char* text = NULL;
    size_t size = 0;
    FILE* out = open_memstream(&text, &size);
    const time_t when = turn * 100000;
    struct tm parts;
    char date[64];
    strftime(date, sizeof date, "%c", localtime_r(&when, &parts));
    fprintf(out, "%f %s %ld %s", (double)turn / 7, date, (long)mktime(&parts),
            getpwuid(0)->pw_name);
    fclose(out);
    double number = 0;
    if (sscanf(text, "%lf", &number) != 1 || strtod(text, NULL) != number) return 1;

    regex_t pattern;
    if (regcomp(&pattern, "[0-9]+ (Thu|Fri)", REG_EXTENDED) != 0) return 1;
    /* Not regexec, which gdb takes for its older version and so gives a frame that is wrong. */
    if (re_match(&pattern, text, (int)size, 0, NULL) == fnmatch("*19??*", text, 0))
      qsort(text, size / 4, 4, compare);
    regfree(&pattern);
    free(text);

    glob_t found;
    if (glob("/proc/self/fd/*", 0, NULL, &found) == 0) globfree(&found);
  }
}
