#!/bin/sh
# properties = {properties}
# Outlive a scheduler's first signal, so as to report the job as failed.
trap : TERM XCPU USR1 USR2
{exec_job}
