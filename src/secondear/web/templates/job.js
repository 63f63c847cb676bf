// Follows a job while it runs, and loads its result when it has ended.
async function followJob() {
  try {
    const response = await fetch(`/api/jobs/${byId("job").dataset.number}`);
    if (!response.ok) throw new Error(response.statusText);
    const job = await response.json();
    if (!job.is_active) return location.reload();
    if (byId("job-status").textContent !== job.status) byId("job-status").textContent = job.status;
    if (job.total) Object.assign(byId("job-progress"), { max: job.total, value: job.done });
    else byId("job-progress").removeAttribute("value");
    byId("job-notes").replaceChildren(...job.notes.map((note) => make("p", "notice", note)));
  } catch {
    byId("job-status").textContent = "The server cannot be reached. The job carries on when it is back.";
  }
  setTimeout(followJob, 1000);
}

if ("active" in byId("job").dataset) setTimeout(followJob, 500);
