"""Pull requests on GitHub and Gitea. Adapters translate, and decide nothing."""
