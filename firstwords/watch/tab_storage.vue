<template>
  <span hidden></span>
</template>

<script>
const STORAGE_KEY = "firstwords-state";

// sessionStorage is separate for each tab, and survives a reload. A browser may block it.
module.exports = {
  mounted() {
    let token = "";
    try {
      token = sessionStorage.getItem(STORAGE_KEY) ?? "";
    } catch {}
    this.event_load(token);
  },
  watch: {
    token() {
      try {
        sessionStorage.setItem(STORAGE_KEY, this.token);
      } catch {}
    },
  },
};
</script>
