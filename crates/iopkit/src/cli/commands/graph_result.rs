//! The exit status of the commands that write a graph.

use anyhow::Result;
use iopkit_report::Report;

use crate::operations::GraphError;

/// A limit gives an inconclusive report of `command`. Any other error is bad input.
pub fn report_graph_result(command: &str, result: Result<impl Into<Report>, GraphError>) -> Result<Report> {
    match result {
        Err(GraphError::Limit(limit)) => Ok(limit.to_report(command)),
        result => Ok(result?.into()),
    }
}
