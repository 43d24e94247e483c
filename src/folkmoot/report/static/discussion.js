Folkmoot.renderVerdict(document.getElementById("talk"), JSON.parse(document.getElementById("view").textContent));
